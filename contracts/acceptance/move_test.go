package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/adapters/postgres/postgrestest"
)

// operate runs a command of the worker, without the token, and returns all that it printed.
func (w *world) operate(code int, args ...string) string {
	w.Helper()
	command := w.command("worker", []string{"DISCORD_TOKEN="}, args...)
	var out strings.Builder
	command.Stdout = &out
	p := w.spawn(command)
	require.Equal(w, code, p.Exit(w.ctx), p.Log())
	for _, password := range passwordOf(args[len(args)-1]) {
		assert.NotContains(w, p.Log()+out.String(), password)
	}
	return p.Log() + "\n" + out.String()
}

// onSQLite is a running world on SQLite, and an empty Postgres for it to move to.
func onSQLite(t *testing.T, settings ...string) (w *world, database string) {
	onlyOn(t, postgres)
	w = newWorld(t, settings...)
	database, w.database = w.database, ""
	w.startServer()
	w.startWorker()
	return w, database
}

func TestAStoreMovesToPostgresAndBackWithEverythingStillValid(t *testing.T) {
	w, database := onSQLite(t, "MCP_EVENTS_MAX_RECIPIENTS=2", keyA)
	w.discord.SetNonceWindow(0)
	agent := w.receiver(dms)
	start := agent.subscribe(nil)
	const text = "PRIVATE \x00 😀"
	answered, doubtful := w.dm(text), w.dm("doubtful")
	all := []string{answered, doubtful}
	agent.expect(all...)
	receipt := w.reply(answered, "PRIVATE answer")
	w.discord.DeleteMessage(receipt.MessageID) // so that only the ledger knows of it
	w.discord.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Status: 502})
	require.Equal(t, "needs_review", w.reply(doubtful, "answer").Status)

	for _, move := range []func(){
		func() {
			assert.Contains(t, w.operate(0, "copy-store", "--to", database), "Copied and verified 3 log entries, 1 subscriptions, 2 replies")
			w.database = database
			require.NoError(t, os.RemoveAll(w.stateDir))
		},
		func() {
			assert.Contains(t, w.operate(0, "copy-store", "--to", w.sqliteFile()), "Copied and verified 5 log entries")
			w.emptySchema()
			w.database = ""
		},
	} {
		agent.answerWith(always(503))
		undelivered := agent.expect(w.dm("undelivered")).EventID
		var missed string
		w.outage(func() {
			move()
			missed = w.eventID(w.discord.DM("only a mark can lead to this one"))
			for len(agent.got) > 0 {
				agent.expect(undelivered)
			}
			agent.answerWith(always(204))
		})
		agent.expect(undelivered, missed)
		all = append(all, undelivered, missed)
		assert.Equal(t, start.ID, agent.subscribe(nil).ID)

		replayer := w.receiver(dms)
		assert.False(t, replayer.subscribe(object{"cursor": start.Cursor}).Truncated)
		assert.Equal(t, text, replayer.expect(all[0]).Data["text"])
		replayer.expect(all[1:]...)
		replayer.unsubscribe()

		assert.Equal(t, receipt, w.reply(answered, "PRIVATE answer"))
		assert.Equal(t, "needs_review", w.reply(doubtful, "answer").Status)
		assert.Equal(t, 2, w.discord.RequestCount(discordtest.CreateMessage))
	}
}

func TestAnEmptyPostgresBesideAFilledFileStopsTheWorkerUntilItIsCopied(t *testing.T) {
	w, database := onSQLite(t)
	agent := w.subscriber(dms)
	w.outage(func() {
		w.database = database
		for range 2 { // the refusal leaves the database empty
			assert.Contains(t, w.refusal("worker", nil), "earshot-worker copy-store --to")
		}
		w.operate(0, "copy-store", "--to", database)
	})
	agent.expect(w.dm("PRIVATE-MOVED"))
	assert.Contains(t, w.stored(), "PRIVATE-MOVED")
}

func TestCopyStoreRefusesARunningSource(t *testing.T) {
	w, database := onSQLite(t)
	assert.Contains(t, w.operate(1, "copy-store", "--to", database), "stop it first")

	w.stop(w.worker)
	w.operate(0, "copy-store", "--to", database)
	w.database = database
	elsewhere := w.addPair("elsewhere")
	elsewhere.await("gateway up")
	file := filepath.Join(w.home, "copy.sqlite")
	assert.Contains(t, w.operate(1, "copy-store", "--to", file), "stop all of them first")
	assert.NoFileExists(t, file)

	w.stop(elsewhere.worker)
	w.operate(0, "copy-store", "--to", file)
	assert.Equal(t, os.FileMode(0o600), must(os.Stat(file))(t).Mode().Perm())
}

func TestCopyStoreLeavesAFilledTargetAsItIs(t *testing.T) {
	w, database := onSQLite(t)
	w.outage(func() { w.operate(0, "copy-store", "--to", database) })
	w.dm("PRIVATE-LATER")
	w.stop(w.worker)
	assert.Contains(t, w.operate(1, "copy-store", "--to", database), "already holds data")

	w.database = database
	assert.NotContains(t, w.stored(), "PRIVATE-LATER")
	assert.Contains(t, w.operate(1, "copy-store", "--to", w.sqliteFile()), "already holds data")
	w.database = ""
	assert.Contains(t, w.stored(), "PRIVATE-LATER")
}

func TestCopyStoreTellsTwoSchemasOfOneDatabaseApart(t *testing.T) {
	w := sharedWorld(t)
	w.startWorker()
	w.dm("PRIVATE-MOVED")
	w.stop(w.worker)
	target := postgrestest.URL(t)
	w.operate(0, "copy-store", "--to", target)
	w.database = target
	assert.Contains(t, w.stored(), "PRIVATE-MOVED")
}

func TestCopyStoreNamesEachMistake(t *testing.T) {
	w := newWorld(t)
	file := filepath.Join(w.home, "copy.sqlite")
	assert.Contains(t, w.operate(1, "copy-store", "--to", file), "there is no store yet")
	assert.NoFileExists(t, file)

	w.startWorker()
	w.stop(w.worker)
	for _, target := range []string{
		"mysql://me:PRIVATE@127.0.0.1/db", "host=127.0.0.1 password=PRIVATE", " ", "postgres:/me:PRIVATE@127.0.0.1/db",
		"postgres//me:PRIVATE@127.0.0.1/db", "me:PRIVATE@127.0.0.1", "127.0.0.1:5432", filepath.Join(w.home, "absent", "copy.sqlite"),
	} {
		assert.Contains(t, w.operate(1, "copy-store", "--to", target), "postgres://")
	}
	require.NoError(t, os.WriteFile(file, []byte("somebody's notes, which are no database"), 0o600))
	assert.Contains(t, w.operate(78, "copy-store", "--to", file), file)
	assert.Equal(t, "somebody's notes, which are no database", string(must(os.ReadFile(file))(t)))
}
