//go:build unix

package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

// mockOpenCode speaks just enough ACP to answer. It notes each prompt in its folder.
const mockOpenCode = `[ "$*" = acp ] || exit 2
while read -r line; do
	id=${line#*'"id":'}
	case $line in
	*'"initialize"'*) result='{"protocolVersion":1}' ;;
	*'"session/new"'*) result='{"sessionId":"s"}' ;;
	*'"session/prompt"'*)
		printf '%s\n' "$line" >> prompts
		printf '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":%s}}\n' \
			'{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"the mock answers"}}'
		result='{"stopReason":"end_turn"}' ;;
	*) continue ;;
	esac
	printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "${id%%,*}" "$result"
done`

func TestOneCommandLeadsFromATokenToTheAgentsFirstAnswer(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	d := w.discord
	w.putOnPath("opencode", mockOpenCode)
	settings := []string{"DISCORD_API_URL=" + d.URL, "PATH=" + w.ownPath(), "GORACE=atexit_sleep_ms=0"}

	// The second time the user has deleted the settings. The store is still there, and would recover the code.
	for i, round := range []struct{ question, folder string }{{"first question", ""}, {"second question", "~/earshot-agent"}} {
		waiting := d.DM("sent while Earshot was stopped")
		earshot := launch.Command(w.home, filepath.Join(binDir, "earshot"), settings, "--port", "0")
		earshot.Dir = w.home
		k := w.atTerminal(earshot)
		k.answer(tokenPrompt, d.Token+"\r")
		k.answer(guildPrompt, "1\r")
		code := d.DM(k.code())
		w.expectReply(code, "Paired.")
		k.answer(menuPrompt+"opencode]: ", "\r")
		assert.Contains(t, k.answer("Working folder [", round.folder+"\r"), "Whoever can write as you")
		started := k.read("Earshot is ready")
		assert.Contains(t, started, "Next time, start Earshot with")
		assert.Equal(t, i == 0, strings.Contains(started, "Made the new, empty folder"))
		assert.NotContains(t, started, "make ")

		if i > 0 { // a new store hears nothing from before its start
			w.expectReply(waiting, "the mock answers")
		}
		w.expectReply(d.DM(round.question), "the mock answers")
		w.expectReply(d.Mention(d.ChannelID, round.question), "the mock answers")
		k.answer("", "\x03")
		require.Zero(t, k.exit(), k.seen)

		prompts := string(must(os.ReadFile(filepath.Join(w.home, "earshot-agent", "prompts")))(t))
		assert.Contains(t, prompts, round.question)
		assert.NotContains(t, prompts, code.Text)
		assert.NotContains(t, prompts, "Paired.")
		assert.NotContains(t, k.seen, w.eventID(code))
		assert.NotContains(t, k.seen, w.sourced(w.settingsPath("server.env"), "DISCORD_MCP_ACCESS_TOKEN"))
		require.NoError(t, w.unconfigured("worker", nil, "forget-key").Run())
		require.NoError(t, os.RemoveAll(w.settingsPath("")))
	}
}
