//go:build unix

package acceptance

import (
	"database/sql"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stallImport keeps an import from making its last write. stalled reports whether one has got there.
func (w *world) stallImport() (stalled func() bool, release func()) {
	if w.database != "" {
		conn := must(pgx.Connect(w.ctx, w.database))(w)
		must(conn.Exec(w.ctx, `BEGIN; LOCK earshot_documents IN EXCLUSIVE MODE`))(w)
		return func() (waits bool) {
			const query = `SELECT EXISTS (SELECT FROM pg_locks WHERE relation = 'earshot_documents'::regclass AND NOT granted)`
			return conn.QueryRow(w.ctx, query).Scan(&waits) == nil && waits
		}, func() { require.NoError(w, conn.Close(w.ctx)) }
	}
	// The trigger fills the cache until it spills into the WAL, which can be seen, and then never ends.
	const spill = 64 << 20
	exec := func(statement string) {
		db := must(sql.Open("sqlite", w.sqliteFile()))(w)
		must(db.Exec(statement))(w)
		require.NoError(w, db.Close())
	}
	exec(`CREATE TABLE ballast (b); CREATE TRIGGER stall BEFORE INSERT ON documents BEGIN
		INSERT INTO ballast VALUES (zeroblob(` + strconv.Itoa(spill) + `));
		SELECT count(*) FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n); END`)
	return func() bool {
		wal, err := os.Stat(w.sqliteFile() + "-wal")
		return err == nil && wal.Size() > spill/8
	}, func() { exec(`DROP TRIGGER stall; DROP TABLE ballast`) }
}

func TestAnImportThatIsKilledLosesNothing(t *testing.T) {
	w := newWorld(t)
	old, dm := w.oldWorker(), w.receiver(dms)
	sub := old.subscription(dm, "active")
	answered := old.event(sub, w.discord.DM("PRIVATE answered"), "delivered")
	old.reply(answered, "sent", "42")
	pending := old.event(sub, w.discord.DM("PRIVATE question"), "pending")
	old.crash()
	before := w.oldFileDigests("events.sqlite*")

	// A pipe in the WAL's place holds the worker in the middle of its copy.
	wal, aside := filepath.Join(w.stateDir, "events.sqlite-wal"), filepath.Join(w.home, "wal")
	require.NoError(t, os.Rename(wal, aside))
	require.NoError(t, syscall.Mkfifo(wal, 0o600))
	copying := w.spawn(w.command("worker", nil))
	var pipe *os.File
	require.Eventually(t, func() bool {
		pipe, _ = os.OpenFile(wal, os.O_WRONLY|syscall.O_NONBLOCK, 0) // fails until it has a reader
		return pipe != nil
	}, patient, 10*time.Millisecond)
	w.kill(copying)
	require.NoError(t, pipe.Close())
	require.NoError(t, os.Rename(aside, wal))
	require.DirExists(t, filepath.Join(w.stateDir, "earshot-import.tmp"))

	stalled, release := w.stallImport()
	writing := w.spawn(w.command("worker", nil))
	require.Eventually(t, stalled, patient, 10*time.Millisecond)
	w.kill(writing)
	release()

	w.startServer()
	w.startWorker()
	w.await("imported from discord-mcp", "subscriptions=1 events=2 delivered=1 to_deliver=1 never_delivered=0 replies=1")
	dm.expect(pending)
	assert.Equal(t, "42", w.reply(answered, "PRIVATE answer").MessageID)
	assert.Equal(t, before, w.oldFileDigests("events.sqlite*"))
	assert.NoDirExists(t, filepath.Join(w.stateDir, "earshot-import.tmp"))
}
