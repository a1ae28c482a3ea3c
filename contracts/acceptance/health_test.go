package acceptance

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	monitored = "MCP_EVENTS_METRICS_ADDR=127.0.0.1:0"
	pageSize  = 4096 // of SQLite
)

// awaitStore waits until the worker's /healthz says this of the store. Health is only known by asking.
func (w *world) awaitStore(condition string) {
	w.Helper()
	for !strings.Contains(w.health(), `"store":"`+condition+`"`) {
		require.NoError(w, w.ctx.Err())
		time.Sleep(20 * time.Millisecond)
	}
}

// ailing expects every check of a running worker to fail, with the store's condition and the way out.
func (w *world) ailing(condition, fix string) {
	w.Helper()
	w.awaitStore(condition)
	assert.Regexp(w, `^503 .*"fix":".*`+fix, w.health())
	code, body := w.get(strings.TrimSuffix(w.url, "/mcp") + "/healthz")
	assert.Equal(w, 503, code)
	assert.Regexp(w, `"store":"`+condition+`".*`+fix, body)
	assert.NotContains(w, body, w.stateDir)
	assert.Regexp(w, condition+".*"+fix, w.operate(1, "healthcheck"))
	assert.Regexp(w, "worker: its store is "+condition+".* => .*"+fix, w.diagnose().text("failure"))
}

// cramped returns a command of the worker's that cannot write past a size in any file.
func (w *world) cramped(size int, args ...string) *exec.Cmd {
	if _, err := exec.LookPath("prlimit"); err != nil {
		w.Skip("prlimit is not installed")
	}
	plain := w.command("worker", nil, args...)
	limited := exec.Command("prlimit", append([]string{fmt.Sprintf("--fsize=%d:", size), plain.Path}, args...)...)
	limited.Env = plain.Env
	return limited
}

func (w *world) makeRoom() {
	must(exec.Command("prlimit", "--fsize=unlimited:", fmt.Sprint("--pid=", w.worker.Pid)).Output())(w)
}

func TestWithoutRoomTheWorkerStaysUpOffTheGatewayAndThenCatchesUp(t *testing.T) {
	onlyOn(t, sqlite)
	w := running(t, monitored)
	agent := w.subscriber(dms)
	w.stop(w.worker)
	w.worker = w.spawn(w.cramped(512 << 10))
	w.awaitBackfill(1)
	identifies := w.discord.Stats().Identifies

	written := []string{w.dm("there is room for this one")}
	for range 150 {
		written = append(written, w.eventID(w.discord.DM("PRIVATE"+strings.Repeat("😀", 1900))))
	}
	w.await("listening paused")
	w.ailing("no_room", "free space")
	assert.Regexp(t, "no_room.*free space", w.operate(0, "status"))
	w.await("the store fails", "no_room")
	assert.Equal(t, identifies, w.discord.Stats().Identifies)

	w.makeRoom()
	assert.Equal(t, written, agent.distinct(len(written)))
	w.awaitStore("ok")
	w.operate(0, "healthcheck")
	assert.LessOrEqual(t, w.discord.Stats().Identifies, identifies+1)
}

func TestAWorkerThatStartsWithoutRoomWaitsForItAndSpendsNoIdentify(t *testing.T) {
	onlyOn(t, sqlite)
	for name, c := range map[string]struct {
		used bool
		size int
	}{"to make the store": {false, 0}, "to open the store": {true, 0}, "to write": {true, 36 << 10}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, monitored)
			if c.used {
				w.startWorker()
				w.stop(w.worker)
				assert.Regexp(t, "room: .* => free space", w.diagnoseBy(w.cramped(c.size, "doctor", "--json")).text("failure"))
			}
			dials := w.discord.Stats().Dials
			w.worker = w.spawn(w.cramped(c.size))
			w.await("the store fails", "no_room")
			assert.Regexp(t, "no_room.*free space", w.operate(1, "healthcheck"))
			assert.Equal(t, dials, w.discord.Stats().Dials)

			w.makeRoom()
			w.await("gateway up")
			w.dm("now there is room")
			w.awaitStore("ok")
		})
	}
}

// zeroPage zeroes the page of the SQLite file that holds some text, and returns a function that mends it.
func (w *world) zeroPage(text string) (mend func()) {
	content := must(os.ReadFile(w.sqliteFile()))(w)
	at := bytes.Index(content, []byte(text))
	require.Positive(w, at)
	at -= at % pageSize
	put := func(page []byte) {
		file := must(os.OpenFile(w.sqliteFile(), os.O_WRONLY, 0))(w)
		defer file.Close()
		must(file.WriteAt(page, int64(at)))(w)
	}
	put(make([]byte, pageSize))
	return func() { put(content[at : at+pageSize]) }
}

func TestAZeroedPageFailsEveryCheckUntilItIsMended(t *testing.T) {
	onlyOn(t, sqlite)
	for name, marked := range map[string]string{
		"at which delivery sticks":   "on the bad page",
		"at the end of a long event": strings.Repeat("😀", 1900) + "on the bad page",
	} {
		t.Run(name, func(t *testing.T) {
			w := running(t, monitored)
			agent := w.subscriber(dms)
			w.awaitBackfill(1)
			var written []string
			for i := range 40 {
				text := strings.Repeat("filler ", 100)
				if i == 10 {
					text = marked
				}
				written = append(written, w.dm(text))
			}
			agent.expect(written...)
			w.stop(w.worker)
			id := printed[[]struct{ ID string }](w, "subscriptions", "list")[0].ID
			w.operate(0, "subscriptions", "rewind", id, "--to", written[0])
			mend := w.zeroPage("on the bad page")
			assert.Regexp(t, "store faults: .*damaged.* => .*restore a backup", w.diagnose().text("failure"))

			w.worker = w.spawn(w.command("worker", nil))
			w.ailing("damaged", "restore a backup")

			mend()
			w.awaitStore("ok")
			w.await("event delivered", written[len(written)-1])
		})
	}
}

func TestAnSQLiteFileThatIsGoneBesideItsLogIsRefused(t *testing.T) {
	onlyOn(t, sqlite)
	for name, lose := range map[string]func(string) error{
		"empty": func(path string) error { return os.Truncate(path, 0) }, "missing": os.Remove,
	} {
		t.Run(name, func(t *testing.T) {
			w := running(t)
			w.dm("only in the log")
			w.kill(w.worker)
			require.NoError(t, lose(w.sqliteFile()))
			before := w.stored()

			assert.Contains(t, w.diagnose().text("failure"), w.sqliteFile()+"-wal holds data")
			assert.Contains(t, w.refusal("worker", nil), w.sqliteFile()+"-wal holds data")
			assert.Contains(t, w.operate(78, "status"), w.sqliteFile()+"-wal holds data")
			assert.True(t, before == w.stored(), "the files have changed")
		})
	}
}

func TestAReadOnlyPostgresFailsEveryCheckUntilItTakesWrites(t *testing.T) {
	w := sharedWorld(t)
	w.ownCluster()
	admin := must(pgx.Connect(w.ctx, w.database))(t)
	defer admin.Close(w.ctx)
	setReadOnly := func(value string) {
		must(admin.Exec(w.ctx, "SET default_transaction_read_only = off"))(t)
		must(admin.Exec(w.ctx, "ALTER DATABASE postgres SET default_transaction_read_only = "+value))(t)
	}
	first := w.addPair("first")
	first.awaitBackfill(1)
	agent := first.subscriber(dms)

	setReadOnly("on")
	must(admin.Exec(w.ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE pid <> pg_backend_pid() AND backend_type = 'client backend'`))(t)
	missed := w.eventID(w.discord.DM("while it is read-only"))
	first.await("lease given up")
	first.ailing("read_only", "take writes")
	assert.Regexp(t, "store faults: .*read-only => .*take writes", w.diagnose().text("failure"))
	late := w.addPair("late")
	late.awaitStore("read_only")
	assert.Equal(t, 1, w.discord.Stats().Identifies)

	setReadOnly("off")
	agent.expect(missed)
	late.await("worker ready")
	first.awaitStore("ok")
	late.awaitStore("ok")
}
