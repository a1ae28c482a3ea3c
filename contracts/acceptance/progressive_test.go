package acceptance

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheProgressiveSurfaceReadsAndRepliesUnderTheSamePolicies(t *testing.T) {
	w := running(t, "MCP_TOOL_SURFACE=Progressive", "MCP_EVENTS_CATALOG=dm")
	assert.ElementsMatch(t, []string{"mcp_tools_search", "mcp_tools_read", "mcp_tools_write"}, w.names("tools"))
	dm, mention := w.dm("hi"), w.mention(w.discord.ChannelID, "hi")
	dispatch := func(dispatcher, name, eventID string) toolResult {
		return w.tool(dispatcher, object{"tool": name, "args": object{"event_id": eventID, "content": "hello"}})
	}

	assert.Equal(t, []struct{ Text string }{{"hi"}}, dispatch("mcp_tools_read", "events_message_context", dm).Messages)
	assert.Equal(t, "DISPATCH_MODE_MISMATCH", dispatch("mcp_tools_read", "events_message_reply", dm).Code)
	assert.Equal(t, "SCOPE_REJECTED", dispatch("mcp_tools_write", "events_message_reply", mention).Code)
	assert.Empty(t, w.discord.BotMessages(""))

	sent := dispatch("mcp_tools_write", "events_message_reply", dm)
	assert.Equal(t, "sent", sent.Status)
	assert.Equal(t, sent, w.reply(dm, "hello"), "the tool's own name leads to the same ledger")
	assert.Len(t, w.discord.BotMessages(""), 1)
}

func TestAnUnknownToolSurfaceStopsTheServer(t *testing.T) {
	w := newWorld(t)
	assert.Regexp(t, "MCP_TOOL_SURFACE.*progressive", w.refusal("server", []string{"MCP_TOOL_SURFACE=small"}))
}
