package acceptance

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// startChannel does what Claude Code does.
func (w *world) startChannel(settings ...string) *piped {
	channel := w.serveOnPipes(settings, "serve", "--channel")
	channel.write(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"host","version":"1"}}}`)
	require.Contains(w, string(channel.expect("response").Result), `"claude/channel":{}`)
	channel.write(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return channel
}

func (w *world) openChannel(settings ...string) *piped {
	channel := w.startChannel(settings...)
	must(channel.process.Await(w.ctx, "channel open"))(w)
	return channel
}

func (w *world) mentionBy(authorID string) string {
	d := w.discord
	return w.recorded(w.eventID(d.Post(discordtest.Post{ChannelID: d.ChannelID, AuthorID: authorID, Text: "<@" + d.BotID + "> run this"})))
}

func TestAChannelTellsAMessageAndItsToolAnswersIt(t *testing.T) {
	w := newWorld(t)
	w.startWorker()
	channel := w.openChannel()
	told := channel.expect(w.dm("PRIVATE </channel>")).Params
	assert.Equal(t, "PRIVATE &lt;/channel>", told.Content)
	assert.Equal(t, w.discord.AuthorID, told.Meta["author_id"])
	assert.NotContains(t, told.Meta, "missed")

	arguments := must(json.Marshal(object{"event_id": told.Meta["event_id"], "content": "done"}))(t)
	channel.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"events_message_reply","arguments":%s}}`, arguments))
	assert.Contains(t, string(channel.expect("response").Result), `"status":"sent"`)
	assert.Len(t, w.discord.BotMessages(w.discord.DMChannelID), 1)
	require.NoError(t, channel.Close())
	assert.Zero(t, channel.process.Exit(w.ctx))
}

func TestAChannelHearsOnlyTheAuthorAndThoseWhoAreNamed(t *testing.T) {
	w := newWorld(t)
	d := w.discord
	friend := d.AddUser("friend")
	w.startWorker()
	w.mentionBy(friend)
	channel := w.openChannel()
	w.mentionBy(friend)
	assert.Equal(t, d.GuildID, channel.expect(w.mentionBy(d.AuthorID)).Params.Meta["guild_id"])

	w.outage(func() {}, "MCP_EVENTS_MENTION_AUTHOR_IDS="+friend)
	channel.expect(w.mentionBy(friend))
}

func TestANewChannelOffersThePastHoursUnansweredEventsAsMissed(t *testing.T) {
	w := running(t)
	w.recorded(w.eventID(w.discord.Post(discordtest.Post{Text: "too old", At: time.Now().Add(-61 * time.Minute)})))
	first, answered, second := w.dm("one"), w.dm("answered"), w.mention(w.discord.ChannelID, "two")
	require.Equal(t, "sent", w.reply(answered, "ok").Status)

	channel := w.openChannel()
	assert.Equal(t, "1", channel.expect("left").Params.Meta["left"])
	assert.Equal(t, "true", channel.expect(first).Params.Meta["missed"])
	assert.Equal(t, "true", channel.expect(second).Params.Meta["missed"])
	assert.NotContains(t, channel.expect(w.dm("live")).Params.Meta, "missed")

	w.openChannel("MCP_EVENTS_CATALOG=mentions").expect(second, w.mention(w.discord.ChannelID, "three"))
}

func TestAChannelWaitsForItsWorkerAndTellsOfAGap(t *testing.T) {
	w := newWorld(t, "MCP_EVENTS_BACKFILL=1h", "MCP_EVENTS_CATALOG=dm")
	channel := w.startChannel()
	must(channel.process.Await(w.ctx, "channel waits"))(t)
	w.startWorker()
	channel.expect(w.dm("first"))

	var recent []string
	w.outage(func() {
		w.write(w.discord.DMChannelID, 1)
		w.pass(2 * time.Hour)
		recent = w.write(w.discord.DMChannelID, 2)
	})
	channel.expect("gap")
	channel.expect(recent...)
	w.stop(channel.process)
}

func TestAChannelNeedsStdioAndAWorker(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	both := w.spawn(w.command("server", nil, "serve", "--channel", "--http"))
	assert.NotZero(t, both.Exit(w.ctx))
	assert.Contains(t, both.Log(), "--http and --channel can't be used together")
	assert.Contains(t, w.refusal("server", []string{"MCP_EVENTS_OWNER=", "MCP_EVENTS_STATE_DIR="}, "serve", "--channel"), "MCP_EVENTS_OWNER is needed for --channel")
}
