package acceptance

import (
	"bytes"
	"flag"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/postgres/postgrestest"
)

const (
	sqlite   = "sqlite"
	postgres = "postgres"
)

var store = flag.String("store", sqlite, "the worker's store: sqlite or postgres")

// storeless matches the tests that the choice of store cannot affect. They run once, with SQLite.
var storeless = regexp.MustCompile(strings.Join([]string{
	"OutsideTheCheckout", "^TestExec", "ReachTheCommand", "ListenEscapes", "ListenWaits", "ListenOn", "ListenNames", "SecondListen",
	"EveryWrongSetting", "WithoutEventsSettings", "HTTPRefuses", "FiftyServers", "ServersPolicies", "ListsShow", "Typing",
	"LoopbackCallback", "EachBadParameter", "ProgressiveSurface", "UnknownToolSurface", "NameTheirVersion",
	"ServersSocketOffers", "CatalogHides", "AChannelHearsOnly", "^TestChat",
}, "|"))

// chosenDatabase returns a new MCP_EVENTS_DATABASE_URL for the store of this run.
func chosenDatabase(t *testing.T) string {
	require.Contains(t, []string{sqlite, postgres}, *store, "-store")
	if storeless.MatchString(t.Name()) {
		onlyOn(t, sqlite)
	}
	if *store == postgres {
		return postgrestest.URL(t)
	}
	return ""
}

// onlyOn leaves a test to the run on one store.
func onlyOn(t *testing.T, kind string) {
	if *store != kind {
		t.Skip("runs with -store " + kind)
	}
}

// passwordOf returns the password in a URL, unless it is short enough to turn up in a log by chance.
func passwordOf(database string) []string {
	if u, err := url.Parse(database); err == nil {
		if password, _ := u.User.Password(); len(password) >= 16 {
			return []string{password}
		}
	}
	return nil
}

func (w *world) sqliteFile() string { return filepath.Join(w.stateDir, "earshot.sqlite") }

// stored returns all bytes that the worker keeps: SQLite's files, or Postgres's live rows.
func (w *world) stored() (all string) {
	if w.database != "" {
		for _, rows := range w.dump() {
			all += string(rows)
		}
		return all
	}
	for _, path := range must(filepath.Glob(w.sqliteFile() + "*"))(w) {
		all += string(must(os.ReadFile(path))(w))
	}
	return all
}

// backUp copies the store of a stopped worker, and returns a function that puts the copy back.
func (w *world) backUp() (restore func()) {
	if w.database != "" {
		dump := w.dump()
		return func() { w.load(dump) }
	}
	backup := w.TempDir()
	require.NoError(w, os.CopyFS(backup, os.DirFS(w.stateDir)))
	return func() {
		w.wipe()
		require.NoError(w, os.CopyFS(w.stateDir, os.DirFS(backup)))
	}
}

// wipe deletes the store of a stopped worker.
func (w *world) wipe() {
	require.NoError(w, os.RemoveAll(w.stateDir))
	if w.database != "" {
		w.emptySchema()
	}
}

func (w *world) emptySchema() {
	conn := must(pgx.Connect(w.ctx, w.database))(w)
	defer conn.Close(w.ctx)
	schema := pgx.Identifier{conn.Config().RuntimeParams["search_path"]}.Sanitize()
	must(conn.Exec(w.ctx, "DROP SCHEMA "+schema+" CASCADE; CREATE SCHEMA "+schema))(w)
}

func (w *world) dump() map[string][]byte {
	dump := map[string][]byte{}
	w.eachTable(func(conn *pgx.Conn, table string) {
		var rows bytes.Buffer
		must(conn.PgConn().CopyTo(w.ctx, &rows, "COPY "+table+" TO STDOUT (FORMAT binary)"))(w)
		dump[table] = rows.Bytes()
	})
	return dump
}

func (w *world) load(dump map[string][]byte) {
	w.eachTable(func(conn *pgx.Conn, table string) {
		must(conn.Exec(w.ctx, "DELETE FROM "+table))(w)
		must(conn.PgConn().CopyFrom(w.ctx, bytes.NewReader(dump[table]), "COPY "+table+" FROM STDIN (FORMAT binary)"))(w)
	})
}

// eachTable goes in the order in which the tables were made, so one that is referred to comes first.
func (w *world) eachTable(visit func(conn *pgx.Conn, table string)) {
	conn := must(pgx.Connect(w.ctx, w.database))(w)
	defer conn.Close(w.ctx)
	rows := must(conn.Query(w.ctx, "SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace ORDER BY pg_class.oid"))(w)
	for _, table := range must(pgx.CollectRows(rows, pgx.RowTo[string]))(w) {
		visit(conn, table)
	}
}
