package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

const receiveOnly = `package main

import (
	"net/http"

	"github.com/earshot-mcp/earshot/adapters/webhook"
	"github.com/earshot-mcp/earshot/core/client"
)

func main() { http.Handle("/", webhook.NewHandler(client.Receiver{})) }
`

func TestTheExamplesWorkTogetherOutsideTheCheckout(t *testing.T) {
	w := newWorldFor(t, 10*time.Minute) // with an empty build cache, the SDK and SQLite are compiled again
	clone, env := outsider(t)
	project := t.TempDir()
	write := func(name, source string) {
		require.NoError(t, os.MkdirAll(filepath.Join(project, name), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(project, name, "main.go"), []byte(source), 0o600))
	}
	program := func(name string, args ...string) *listener {
		return w.spawnListener(launch.Command(w.home, filepath.Join(project, "bin", name), nil, args...))
	}
	exports, _, _ := strings.Cut(codeBlock(t, "embedding.md", "sh", "export"), "go mod init")
	run := func(script string) string {
		return shell(t, project, strings.ReplaceAll(exports+script, "/path/to/earshot", clone), env...)
	}
	write("receive", receiveOnly)
	run(codeBlock(t, "embedding.md", "sh", "docs/examples"))

	assert.NotRegexp(t, `(?i)discord|websocket`, run("go list -deps ./emit"))
	assert.Contains(t, run("go list -deps ./emit"), "adapters/sqlite")
	assert.NotRegexp(t, `(?i)discord|sql|pgx|modelcontextprotocol`, run("go list -deps ./receive"))

	emit := program("emit", "--listen", "127.0.0.1:0")
	w.url = must(emit.URL(w.ctx))(t)
	comment := func(repo, text string) { w.tool("add_comment", object{"repo": repo, "text": text}) }
	args := w.listenArgs("--event", "comment.created", "--arguments", `{"repo":"acme/site"}`)
	first := w.spawnListener(w.command("listen", nil, args...))
	first.says("subscribed")
	comment("acme/other", "not ours")
	comment("acme/site", "one")
	assert.Equal(t, object{"repo": "acme/site", "text": "one"}, first.next().Data)

	// An event outlives both programs.
	w.stop(first.Process)
	comment("acme/site", "two")
	w.kill(emit.Process)
	program("emit", "--listen", strings.Split(w.url, "/")[2])
	second := w.spawnListener(w.command("listen", nil, args...))
	assert.Equal(t, "two", second.next().Data["text"])
	assert.Equal(t, first.subscriptionID(), second.subscriptionID())

	write("guide", strings.NewReplacer("http://127.0.0.1:3001/mcp", w.url, ":8080", ":0").Replace(codeBlock(t, "library.md", "go", "package main")))
	run("go build -o bin/ ./guide")
	guide := program("guide")
	guide.says("subscribed")
	comment("acme/site", "three")
	guide.says("acme/site", "three")
}
