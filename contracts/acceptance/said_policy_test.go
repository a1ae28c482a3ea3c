package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// toolCall is a call that would succeed.
type toolCall struct {
	name      string
	arguments object
	inGuild   bool
}

// everyWayToSpeak has a call of each tool beside the reply, for each place where it can speak.
func everyWayToSpeak(dm, mention string) []toolCall {
	ask := func(arguments object) object {
		arguments["choices"], arguments["wait_seconds"] = []string{"Yes", "No"}, 0
		return arguments
	}
	calls := []toolCall{
		{name: notifyTool, arguments: object{"key": "note", "content": "text"}},
		{name: askTool, arguments: ask(object{"key": "ask", "content": "text"})},
	}
	for _, id := range []string{dm, mention} {
		calls = append(calls,
			toolCall{postTool, postOf(id, "post", "text"), id == mention},
			toolCall{progressTool, about(id, "text"), id == mention},
			toolCall{askTool, ask(postOf(id, "ask", "text")), id == mention})
	}
	return calls
}

func TestEveryPolicyNarrowsEveryToolThatSends(t *testing.T) {
	onlyOn(t, sqlite)
	w := speaking(t)
	calls := everyWayToSpeak(w.dm("hi"), w.mention(w.discord.ChannelID, "hi"))
	refuses := func(settings, inDM, inGuild string) {
		for _, call := range calls {
			if want := map[bool]string{false: inDM, true: inGuild}[call.inGuild]; want != "" {
				assert.Equal(t, want, w.speak(call.name, call.arguments).Code, fmt.Sprint(settings, call))
			}
		}
	}
	for settings, want := range map[string][2]string{
		"MCP_EVENTS_CATALOG=dm":                      {"", "SCOPE_REJECTED"},
		"MCP_EVENTS_CATALOG=mentions":                {"SCOPE_REJECTED", ""},
		"MCP_CATEGORIES=roles":                       {"SCOPE_REJECTED", "SCOPE_REJECTED"},
		"ALLOWED_GUILDS=" + w.discord.GuildID:        {"GUILD_SCOPE_UNRESOLVED", ""},
		"ALLOWED_GUILDS=1 MCP_ALLOW_USER_SCOPED=yes": {"", "GUILD_NOT_ALLOWED"},
		"MCP_WRITE_MODE=preview":                     {"WRITE_PREVIEW", "WRITE_PREVIEW"},
		"MCP_EVENTS_FEATURES=":                       {"SCOPE_REJECTED", "SCOPE_REJECTED"},
	} {
		w.startServer(strings.Fields(settings)...)
		refuses(settings, want[0], want[1])
	}
	w.startServer()
	for setting, want := range map[string]string{"MCP_WRITE_MODE=preview": "WRITE_PREVIEW", "MCP_EVENTS_FEATURES=": "SCOPE_REJECTED"} {
		w.outage(func() {}, setting)
		refuses("the worker's "+setting, want, want)
	}
	assert.Zero(t, w.discord.RequestCount(discordtest.CreateMessage))
}

func TestEachFeatureListsItsToolsAndFilesNeedMediaInBothPrograms(t *testing.T) {
	onlyOn(t, sqlite)
	w := speaking(t)
	always := []string{"events_dm_context", "events_message_context", "events_dm_reply", replyTool}
	for features, tools := range map[string][]string{
		"updates": {postTool, progressTool}, "ask": {askTool}, "notify": {notifyTool}, "receipts,tables": nil,
	} {
		w.startServer("MCP_EVENTS_FEATURES=" + features)
		assert.ElementsMatch(t, append(tools, always...), w.names("tools"), features)
	}
	id, file := w.dm("hi"), enclosing(object{"name": "a.txt", "text": "x"})
	assert.Equal(t, "VALIDATION_FAILED", w.speak(replyTool, about(id, "here"), file).Code)
	w.startServer()
	w.outage(func() {}, "MCP_EVENTS_FEATURES=")
	assert.Equal(t, "VALIDATION_FAILED", w.speak(replyTool, about(id, "here"), file).Code)
	w.spoke("sent", replyTool, about(id, "the reply was not spent"))
	assert.Len(t, w.discord.BotMessages(""), 1)
}

func TestTheProgressiveSurfaceSpeaksInEveryWay(t *testing.T) {
	w := speaking(t, "MCP_TOOL_SURFACE=progressive")
	calls := everyWayToSpeak(w.dm("hi"), w.mention(w.discord.ChannelID, "hi"))
	for _, call := range calls {
		dispatched := object{"tool": call.name, "args": call.arguments}
		assert.Equal(t, "DISPATCH_MODE_MISMATCH", w.speak("mcp_tools_read", dispatched).Code, call.name)
		status := "sent"
		if call.name == askTool {
			status = "pending"
		}
		assert.Equal(t, call.inGuild, w.spoke(status, "mcp_tools_write", dispatched).ChannelID == w.discord.ChannelID, call.name)
	}
	assert.Len(t, w.discord.BotMessages(""), len(calls))
}
