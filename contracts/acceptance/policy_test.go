package acceptance

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheServersPoliciesNarrowTheTools(t *testing.T) {
	w := running(t)
	dm, mention := w.dm("hi"), w.mention(w.discord.ChannelID, "hi")
	for settings, want := range map[string][2]string{
		"MCP_EVENTS_CATALOG=dm":                      {"", "SCOPE_REJECTED"},
		"MCP_EVENTS_CATALOG=Mentions":                {"SCOPE_REJECTED", ""},
		"MCP_CATEGORIES=roles":                       {"SCOPE_REJECTED", "SCOPE_REJECTED"},
		"MCP_CATEGORIES=roles,messages":              {"", ""},
		"ALLOWED_GUILDS=" + w.discord.GuildID:        {"GUILD_SCOPE_UNRESOLVED", ""},
		"ALLOWED_GUILDS=1 MCP_ALLOW_USER_SCOPED=yes": {"", "GUILD_NOT_ALLOWED"},
	} {
		w.startServer(strings.Fields(settings)...)
		for i, id := range []string{dm, mention} {
			assert.Equal(t, want[i], w.tool("events_message_context", object{"event_id": id}).Code, settings)
			if want[i] != "" {
				assert.Equal(t, want[i], w.reply(id, "no").Code, settings)
			}
		}
	}
	assert.Empty(t, w.discord.BotMessages(""))
}

func TestListsShowWhatIsOffered(t *testing.T) {
	w := running(t)
	assert.Equal(t, []string{dms, mentions}, w.names("events"))
	assert.ElementsMatch(t, []string{"events_dm_context", "events_message_context", "events_dm_reply", "events_message_reply"}, w.names("tools"))
	w.startServer("MCP_EVENTS_CATALOG=mentions", "MCP_CATEGORIES=roles")
	assert.Equal(t, []string{mentions}, w.names("events"))
	assert.Empty(t, w.names("tools"))
}

func TestEitherProcessEnforcesPreview(t *testing.T) {
	w := newWorld(t)
	w.startServer()
	w.startWorker("MCP_WRITE_MODE=preview")
	id := w.dm("hi")
	assert.Equal(t, "draft one", w.reply(id, "draft one").Preview.Content)

	w.stop(w.worker)
	w.startWorker()
	w.startServer("MCP_WRITE_MODE=preview")
	assert.Equal(t, "WRITE_PREVIEW", w.reply(id, "draft two").Code)
	assert.Empty(t, w.discord.BotMessages(""))

	w.startServer()
	assert.Equal(t, "sent", w.reply(id, "final").Status)
}

func TestWithoutEventsSettingsNoneAreAdvertised(t *testing.T) {
	w := newWorld(t)
	w.startServer("MCP_EVENTS_OWNER=", "MCP_EVENTS_STATE_DIR=")
	assert.NotContains(t, string(w.call("server/discover", object{}).Result), "events")
	assert.Equal(t, -32601, w.call("events/list", object{}).Error.Code)
	assert.Empty(t, w.names("tools"))
}

func TestTheServerStaysUpAndSaysThatTheWorkerIsDown(t *testing.T) {
	w := newWorld(t)
	w.startServer()
	assert.Contains(t, w.call("events/list", object{}).Error.Message, "the worker is unavailable")
	refusal := w.reply("discord_dm_1", "hi")
	assert.Equal(t, "WORKER_UNAVAILABLE", refusal.Code)
	assert.True(t, refusal.Retriable)

	w.startWorker()
	assert.Equal(t, "EVENT_NOT_FOUND", w.reply("discord_dm_1", "hi").Code)
}

func TestStdioServesTheSameJob(t *testing.T) {
	w := newWorld(t)
	w.startWorker()
	command := w.command("server", nil)
	command.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"events/list"}
{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"events_dm_reply","arguments":{"event_id":"` + w.dm("hi") + `","content":"hello"}}}
`)
	var out strings.Builder
	command.Stdout = &out
	require.Zero(t, w.spawn(command).Exit(w.ctx))
	for _, part := range []string{`"events":{}`, `"io.modelcontextprotocol/events":{}`, `"message.created"`, `"status":"sent"`} {
		assert.Contains(t, out.String(), part)
	}
}
