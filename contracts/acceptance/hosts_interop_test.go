//go:build interop

package acceptance

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/apps/demo/launch"
	"github.com/earshot-mcp/earshot/core/client"
)

// withOurPorts makes a recipe of docs/hosts.md call this world's server and listen on a free port.
func (w *world) withOurPorts(source string) string {
	return strings.NewReplacer("http://127.0.0.1:3000/mcp", w.url, "8080", "0").Replace(source)
}

func (w *world) host(dir, program string, args ...string) *launch.Process {
	command := launch.Command(w.home, program, []string{"DISCORD_MCP_ACCESS_TOKEN=" + bearer}, args...)
	command.Dir = dir
	return w.spawn(command)
}

// answersInCapitals holds a running recipe to what the page promises.
func (w *world) answersInCapitals(host *launch.Process, delivery string) {
	must(host.Await(w.ctx, "subscribed by "+delivery))(w)
	for _, text := range []string{"hello", "grüezi <b> 🎄"} {
		must(host.Await(w.ctx, w.dm(text), "sent"))(w)
	}
	var replies []string
	for _, reply := range w.discord.BotMessages(w.discord.DMChannelID) {
		replies = append(replies, reply.Text)
	}
	assert.Equal(w, []string{"HELLO", "GRÜEZI <B> 🎄"}, replies)
}

func runJavaScriptRecipe(t *testing.T, source, delivery string) {
	w := running(t)
	host := w.host("interop", "node", "--input-type=module", "--eval", w.withOurPorts(source))
	w.answersInCapitals(host, delivery)
	require.NoError(t, host.Signal(os.Interrupt))
	require.Zero(t, host.Exit(w.ctx))

	// The one recipient's place is free again only if the host has unsubscribed.
	next := w.library()
	next.connect(mcpclient.Config{URL: w.url, Token: bearer})
	_, err := next.Subscribe(w.ctx, client.Request{Name: dms, URL: next.callback})
	assert.NoError(t, err)
}

func TestInteropTheTypeScriptRecipeAnswersInEveryMode(t *testing.T) {
	t.Parallel()
	push := codeBlock(t, "hosts.md", "js", "StreamableHTTPClientTransport")
	for delivery, source := range map[string]string{
		"push":    push,
		"poll":    strings.Replace(push, `"message.created"`, `"message.created", delivery: "poll"`, 1),
		"webhook": strings.Replace(push, "const events = new EventsClientExtension();", codeBlock(t, "hosts.md", "js", "createWebhookHandler"), 1),
	} {
		t.Run(delivery, func(t *testing.T) { runJavaScriptRecipe(t, source, delivery) })
	}
}

func TestInteropTheAISDKRecipeAnswers(t *testing.T) {
	runJavaScriptRecipe(t, codeBlock(t, "hosts.md", "js", "@ai-sdk/mcp"), "webhook")
}

func TestInteropTheGoRecipeAnswers(t *testing.T) {
	w := running(t)
	source, binary := filepath.Join(w.home, "main.go"), filepath.Join(w.home, "agent")
	require.NoError(t, os.WriteFile(source, []byte(w.withOurPorts(codeBlock(t, "hosts.md", "go", "package main"))), 0o600))
	out, err := exec.CommandContext(w.ctx, "go", "build", "-o", binary, source).CombinedOutput()
	require.NoError(t, err, "%s", out)
	w.answersInCapitals(w.host(w.home, binary), "push")
}
