package acceptance

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func (p *piped) requestPermission(id, input string) {
	p.write(string(must(json.Marshal(object{
		"jsonrpc": "2.0", "method": "notifications/claude/channel/permission_request",
		"params": object{"request_id": id, "tool_name": "Bash", "description": "Tidy up", "input_preview": input},
	}))(p.w)))
}

func (p *piped) expectVerdict(id, behavior string) {
	p.w.Helper()
	want := object{"jsonrpc": "2.0", "method": "notifications/claude/channel/permission", "params": object{"request_id": id, "behavior": behavior}}
	assert.Equal(p.w, string(must(json.Marshal(want))(p.w)), string(must(json.Marshal(decode[object](p.w, must(p.lines.ReadBytes('\n'))(p.w))))(p.w)))
}

func TestAChannelPutsPermissionPromptsToTheAuthor(t *testing.T) {
	w := newWorld(t, "MCP_EVENTS_FEATURES=all")
	d := w.discord
	w.startWorker()
	channel := w.openChannel()
	asked := func(n int) discordtest.Message { return must(d.WaitBotMessages(w.ctx, d.DMChannelID, n))(t)[n-1] }
	closed := func(m discordtest.Message) {
		must(d.WaitShown(w.ctx, m.ID, func(s discordtest.Shown) bool { return len(s.Buttons) == 0 }))(t)
	}

	channel.requestPermission("aaaaa", "PRIVATE\u202e```\n"+strings.Repeat("x", 2500)+"END")
	first, last := asked(1), asked(2)
	assert.Contains(t, first.Text, "PRIVATE⟦U+202E⟧`⟦U+0060⟧⟦U+0060⟧↵\n")
	assert.Contains(t, last.Text, "END\n```")
	assert.Equal(t, 2500, strings.Count(first.Text+last.Text, "x"))
	w.outage(func() {})
	require.NoError(t, d.WaitReady(w.ctx))
	d.ClickLabel(last.ID, "Allow")
	channel.expectVerdict("aaaaa", "allow")

	channel.requestPermission("aaaaa", "ls")
	d.ClickLabel(asked(3).ID, "Deny")
	channel.expectVerdict("aaaaa", "deny")

	channel.requestPermission("bbbbb", strings.Repeat("x", 16_000))
	channel.expectVerdict("bbbbb", "deny")
	preview := w.openChannel("MCP_WRITE_MODE=preview")
	preview.requestPermission("ccccc", "PRIVATE")
	preview.expectVerdict("ccccc", "deny")

	channel.requestPermission("ddddd", "ls")
	left := asked(4)
	require.NoError(t, channel.Close())
	assert.Zero(t, channel.process.Exit(w.ctx))
	closed(left)

	stopped := w.openChannel()
	stopped.requestPermission("eeeee", "ls")
	left = asked(5)
	w.stop(stopped.process)
	closed(left)
	assert.Len(t, d.BotMessages(""), 5)
}
