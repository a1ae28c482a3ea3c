package acceptance

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

var buildOwnstore = sync.OnceValue(func() error {
	return launch.Build(context.Background(), "docs/examples/ownstore", filepath.Join(binDir, "ownstore"), buildFlags...)
})

// useOwnstore makes the example the world's worker, for running and for commands.
func (w *world) useOwnstore() (file string) {
	require.NoError(w, buildOwnstore())
	w.workerBinary = filepath.Join(binDir, "ownstore")
	return filepath.Join(w.stateDir, "own.sqlite")
}

func TestOwnstoreIsTheWholeWorker(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	file := w.useOwnstore()
	assert.Contains(t, w.operate(1, "status"), "ownstore: there is no store yet at own.sqlite")
	assert.Contains(t, w.doctorsWord(), "the first start will make it at own.sqlite")
	assert.NoDirExists(t, w.stateDir)
	assert.Contains(t, w.refusal("worker", []string{"MCP_EVENTS_DATABASE_URL=postgres://127.0.0.1:1/none"}),
		"MCP_EVENTS_DATABASE_URL would have no effect")

	w.startServer()
	w.startWorker(keyA)
	agent := w.subscriber(dms)
	id := agent.expect(w.dm("PRIVATE question")).EventID
	w.discord.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Status: 502})
	require.Equal(t, "needs_review", w.reply(id, "answer").Status)
	assert.Equal(t, []listedItem{{EventID: id, State: "uncertain"}}, printed[[]listedItem](w, "review", "list"))
	assert.Contains(t, w.operate(0, "review", "list"), "`ownstore review release ID`")
	assert.Contains(t, w.operate(0, "review", "release", id), "with any text")
	assert.Equal(t, "sent", w.reply(id, "another answer").Status)
	assert.Len(t, w.discord.BotMessages(""), 1)

	assert.Contains(t, w.operate(0, "healthcheck"), "healthy")
	assert.Regexp(t, `(?s)running on.*Store +own\.sqlite`, w.operate(0, "status"))
	assert.Contains(t, w.doctorsWord(keyA), "own.sqlite has a format that this version reads")
	assert.Equal(t, id+" delivered sent", printed[shownEvent](w, "events", "show", id).story())
	assert.Len(t, printed[[]listedItem](w, "subscriptions", "list"), 1)
	assert.Empty(t, printed[[]listedItem](w, "grants", "list"))
	assert.Contains(t, w.operate(0, "backup", filepath.Join(w.home, "backup")), "log entries: 1, subscriptions: 1, replies: 1")

	w.stop(w.worker)
	w.operate(1, "healthcheck")
	assert.Contains(t, w.operate(0, "forget-key"), "1 subscriptions have lapsed")
	assert.Contains(t, w.operate(0, "copy-store", "--to", filepath.Join(w.home, "copy")), "verified 1 log entries")
	assert.FileExists(t, file)
	assert.NoFileExists(t, w.sqliteFile())
}

// doctorsWord returns the report of a doctor that finds no failure.
func (w *world) doctorsWord(settings ...string) string {
	w.Helper()
	out, err := w.command("worker", settings, "doctor").CombinedOutput()
	require.NoError(w, err, "%s", out)
	return string(out)
}

func TestOwnstoreLeavesNoStockStoreBehind(t *testing.T) {
	onlyOn(t, sqlite)
	w := running(t)
	id := w.dm("question")
	w.reply(id, "answer")
	w.stop(w.worker)

	w.useOwnstore()
	assert.Contains(t, w.refusal("worker", nil), "copy-store --to own")
	assert.Contains(t, w.operate(0, "copy-store", "--to", "own"), "1 replies")
	w.startWorker()
	assert.Equal(t, "REPLY_CHANGED", w.reply(id, "another answer").Code)
}

// The test follows the manual outside the checkout, with a store that has only the required ports.
func TestOwnstoreBuildsOutsideTheCheckoutAndNeedsNoOptionalPort(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorldFor(t, 4*patient)
	clone, env := outsider(t)
	source := filepath.Join(clone, "docs/examples/ownstore/main.go")
	program := string(must(os.ReadFile(source))(t))
	assert.LessOrEqual(t, strings.Count(program, "\n"), 40)
	program = strings.Replace(program, "struct{ *sqlite.Store }", "struct{ worker.Store }", 1)
	require.NoError(t, os.WriteFile(source, []byte(program), 0o600))
	project := t.TempDir()
	exports, _, _ := strings.Cut(codeBlock(t, "embedding.md", "sh", "export"), "go mod init")
	recipe := exports + codeBlock(t, "embedding.md", "sh", "ownstore/main.go")
	shell(t, project, strings.ReplaceAll(recipe, "/path/to/earshot", clone), env...)

	w.workerBinary = filepath.Join(project, "ownstore")
	w.startServer()
	w.startWorker("MCP_EVENTS_METRICS_ADDR=127.0.0.1:0")
	assert.Equal(t, "sent", w.reply(w.dm("question"), "answer").Status)
	assert.Contains(t, w.operate(0, "status"), "1 of 10000 events")
	assert.Contains(t, w.doctorsWord(), "not checked, since the store does not implement transfer.Store")
	assert.Contains(t, w.operate(78, "backup", filepath.Join(w.home, "backup")), "does not implement transfer.Store")

	_, url, _ := strings.Cut(w.await("monitoring ready"), "url=")
	response := must(http.Get(strings.TrimSpace(url) + "/metrics"))(t)
	defer response.Body.Close()
	metrics := string(must(io.ReadAll(response.Body))(t))
	assert.Contains(t, metrics, "earshot_events_stored 1")
	assert.NotContains(t, metrics, "earshot_store_commits_total")
}
