//go:build unix

package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/earshot-mcp/earshot/adapters/postgres"
	"github.com/earshot-mcp/earshot/adapters/sqlite"
	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/statedir"
	"github.com/earshot-mcp/earshot/apps/worker/internal/store"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/seal"
	"github.com/earshot-mcp/earshot/core/transfer"
)

const (
	storeTimeout = 15 * time.Second
	damaged      = "run doctor again; if this stays, restore a backup"
)

func (r *Report) store(whole context.Context, c config.Config) {
	ctx, cancel := context.WithTimeout(whole, storeTimeout)
	defer cancel()
	check, place, file := r.check("store"), store.Of(c), statedir.StorePath(c.StateDir)
	if info, err := os.Stat(file); place.IsFile() && err == nil && info.Mode().Perm() != 0o600 {
		check.note(fmt.Sprintf("%s has mode %04o, and was not opened, since that would change the mode", file, info.Mode().Perm()),
			"give it mode 0600 with chmod, and run doctor again")
		return
	}
	if place.IsFile() {
		defer r.room(file)
	}
	s, err := openMade(ctx, c, place)
	switch {
	case err == nil:
		defer func() { _ = store.Close(s) }()
		check.pass("%s has a format that this version reads", place)
		if unused, _ := store.Unused(ctx, s); unused && place.IsOwn() && fileFilled(ctx, c) {
			check.fail(fmt.Sprintf("%s is empty, but there is a store at %s", place, file), "move that file away to start afresh")
		}
		r.storeIdentity(ctx, c, s)
		r.storeKey(ctx, c, s)
		r.keyedLedger(c.Scope.Features, s)
		r.oldGrants(ctx, s)
		r.capacity(ctx, c, s)
		r.doubts(ctx, s)
		r.soundness(whole, s)
	case errors.Is(err, store.ErrMissing) && !place.IsFile() && fileFilled(ctx, c):
		check.fail(fmt.Sprintf("%s is empty, but there is a store at %s", place, file),
			"run "+place.CopyCommand()+", or move that file away to start afresh")
	case errors.Is(err, store.ErrMissing):
		check.pass("the first start will make it at %s", place)
	case errors.Is(err, sqlite.ErrNewerFormat), errors.Is(err, postgres.ErrNewerFormat):
		check.fail(err.Error(), "upgrade Earshot")
	case errors.Is(err, store.ErrOlderWorker), errors.Is(err, postgres.ErrOlderWorker):
		check.fail(err.Error(), "stop every worker, and start them with this version")
	case report.ConditionOf(err) != report.Unavailable:
		check.fail(err.Error(), report.ConditionOf(err).Fix())
	case place.IsOwn():
		check.fail(err.Error(), "this program opens its own store; see that it can, as this user")
	case place.IsPostgres():
		check.fail(err.Error(), "see that the database runs, and check MCP_EVENTS_DATABASE_URL")
	default:
		check.fail(err.Error(), "move the file away and restore a backup, or choose another MCP_EVENTS_STATE_DIR")
	}
}

// openMade looks before it opens, since opening makes the tables where there are none.
func openMade(ctx context.Context, c config.Config, place store.Place) (_ store.Store, err error) {
	var blank bool
	switch {
	case place.IsFile():
		blank = blankFile(place.String()) && sqlite.CheckLog(place.String()) == nil
	case place.IsPostgres():
		if blank, err = blankDatabase(ctx, c.DatabaseURL); err != nil {
			return nil, fmt.Errorf("open %s: %w", place, err)
		}
	}
	if blank {
		return nil, store.ErrMissing
	}
	return place.OpenBesideWorker(ctx, c.StateDir)
}

// fileFilled reports whether the SQLite file in the state folder holds data. One that cannot be opened
// counts, as it does for the worker.
func fileFilled(ctx context.Context, c config.Config) bool {
	s, err := openMade(ctx, c, store.File(c))
	if err == nil {
		_ = store.Close(s)
	}
	return !errors.Is(err, store.ErrMissing)
}

func blankFile(path string) bool {
	info, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0
}

// blankDatabase reports whether opening would make the tables. Where it could not, its own error says why.
func blankDatabase(ctx context.Context, url string) (blank bool, err error) {
	pool, err := pgxpool.ParseConfig(url)
	if err != nil {
		return false, errors.New("the URL cannot be read") // the parser's error may quote the password
	}
	conn, err := pgx.ConnectConfig(ctx, pool.ConnConfig)
	if err != nil {
		return false, err
	}
	defer conn.Close(ctx)
	const query = `SELECT to_regclass('earshot_format') IS NULL AND EXISTS (
		SELECT FROM pg_namespace WHERE nspname = current_schema() AND has_schema_privilege(oid, 'CREATE'))`
	err = conn.QueryRow(ctx, query, pgx.QueryExecModeExec).Scan(&blank)
	return blank, err
}

func (r *Report) storeIdentity(ctx context.Context, c config.Config, s store.Store) {
	check := r.check("store identity")
	whole, ok := s.(transfer.Store)
	if !ok {
		check.note("not checked, since the store does not implement transfer.Store",
			"start the worker, which refuses the store of another bot or owner")
		return
	}
	stored, err := identityOf(ctx, whole)
	switch {
	case err != nil:
		check.fail(err.Error(), damaged)
	case stored == inbox.Identity{}:
		check.pass("no worker has claimed it yet")
	case stored != inbox.Identity{Bot: c.Scope.Bot, Owner: c.Owner}:
		check.fail(fmt.Sprintf("it was made for bot %s and owner %q", stored.Bot, stored.Owner),
			"set DISCORD_EXPECTED_BOT_ID and MCP_EVENTS_OWNER to these, or choose another store")
	default:
		check.pass("it belongs to bot %s and owner %q", stored.Bot, stored.Owner)
	}
}

// identityOf reads the start of an export, since Claim would write.
func identityOf(ctx context.Context, s transfer.Store) (inbox.Identity, error) {
	for item, err := range s.Export(ctx) {
		if item.Identity != nil {
			return *item.Identity, nil
		}
		if item.Log == nil {
			return inbox.Identity{}, err
		}
	}
	return inbox.Identity{}, nil
}

func (r *Report) storeKey(ctx context.Context, c config.Config, s store.Store) {
	check := r.check("store key")
	switch err := seal.Check(ctx, s, c.EncryptionKey); {
	case errors.Is(err, seal.ErrKeyMissing), errors.Is(err, seal.ErrKeyWrong):
		check.fail(err.Error(), "set MCP_EVENTS_ENCRYPTION_KEY to the key that sealed them, or, if that is lost, run "+program.Name()+" forget-key")
	case err != nil:
		check.fail(err.Error(), damaged)
	case c.EncryptionKey == "":
		check.pass("none is set, and none is needed")
	default:
		check.pass("MCP_EVENTS_ENCRYPTION_KEY fits")
	}
}

func (r *Report) capacity(ctx context.Context, c config.Config, s store.Store) {
	const fix = "raise MCP_EVENTS_MAX_RECORDS or lower MCP_EVENTS_RETENTION_DAYS"
	check := r.check("capacity")
	bounds, err := s.Bounds(ctx)
	var youngest []event.Entry // of those that cleanup would have to remove to make room
	if over := bounds.Events - c.MaxRecords; err == nil && over >= 0 {
		_, youngest, err = s.Read(ctx, bounds.Floor.Position+event.Position(over), 1)
	}
	held := fmt.Sprintf("%d of %d events are held", bounds.Events, c.MaxRecords)
	switch {
	case err != nil:
		check.fail(err.Error(), damaged)
	case len(youngest) > 0 && time.Since(youngest[0].Recorded) < c.Retention:
		check.fail(held+", and cleanup cannot make room, so the worker stops", fix)
	case report.NearlyFull(bounds.Events, c.MaxRecords):
		check.note(held+"; the worker stops when cleanup can make no more room", fix)
	default:
		check.pass("%s", held)
	}
}
