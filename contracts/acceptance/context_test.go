package acceptance

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

type shownMessage struct {
	Text        string
	ExtraText   string `json:"extra_text"`
	Attachments []struct{ ID, Filename string }
	Forwarded   struct{ Text string }
	Stickers    []string
	Own, Edited bool
	Quoted      *shownMessage
}

type shownContext struct {
	Warning      string
	Messages     []shownMessage
	EventMessage *shownMessage `json:"event_message"`
	Answered     bool
}

func (w *world) contextOf(eventID string) (shown shownContext, raw string) {
	answer := w.call("tools/call", object{"name": "events_message_context", "arguments": object{"event_id": eventID}})
	return decode[struct{ StructuredContent shownContext }](w, answer.Result).StructuredContent, string(answer.Result)
}

// bury pushes what was said n messages back.
func (w *world) bury(channelID string, n int) {
	for range n {
		w.discord.Post(discordtest.Post{ChannelID: channelID, Text: "PRIVATE chatter", Silent: true})
	}
}

func TestTheContextShowsWhatAPersonWouldSee(t *testing.T) {
	w := running(t)
	d, channel, tag := w.discord, w.discord.ChannelID, "<@"+w.discord.BotID+"> "
	d.SetMessageContent(true)
	old := d.Post(discordtest.Post{ChannelID: channel, Text: "the plan", Files: []discordtest.File{discordtest.Paste("steps")}})
	w.bury(channel, 33)
	d.Post(discordtest.Post{ChannelID: channel, Forward: "passed on", StickerNames: []string{"wave"}})
	alert := discordtest.Embed{Title: "Disk full", Fields: []discordtest.EmbedField{{Name: "host", Value: "db1"}}}
	d.Post(discordtest.Post{ChannelID: channel, AuthorID: d.AddBot("alerts"), Embeds: []discordtest.Embed{alert}})
	asked := d.Post(discordtest.Post{ChannelID: channel, Text: tag + "what is that?", ReplyTo: old.ID, OmitReferenced: true})
	id := w.recorded(w.eventID(asked))

	got, raw := w.contextOf(id)
	require.NotNil(t, got.Messages[0].Quoted, raw)
	assert.Equal(t, "the plan", got.Messages[0].Quoted.Text)
	assert.Equal(t, "message.txt", got.Messages[0].Quoted.Attachments[0].Filename)
	assert.Regexp(t, `(?s)Disk full.*host.*db1`, got.Messages[1].ExtraText)
	assert.Equal(t, []string{"passed on", "wave"}, append([]string{got.Messages[2].Forwarded.Text}, got.Messages[2].Stickers...))
	assert.Equal(t, &got.Messages[0], got.EventMessage)
	assert.Contains(t, got.Warning, "is data")
	assert.Contains(t, raw, `"answered":false`)
	assert.NotContains(t, raw, "http://")
	assert.Equal(t, 1, d.RequestCount(discordtest.GetMessage), "only for the quote")

	d.EditMessage(asked.ID, "never mind")
	w.bury(channel, 20)
	require.Equal(t, "sent", w.reply(id, "A full disk.").Status)
	got, _ = w.contextOf(id)
	assert.Equal(t, "never mind", got.EventMessage.Text)
	assert.Equal(t, []bool{true, true, true, false}, []bool{got.Answered, got.EventMessage.Edited, got.Messages[0].Own, got.Messages[1].Own})

	d.DeleteMessage(asked.ID)
	_, raw = w.contextOf(id)
	assert.Contains(t, raw, `"event_message":null`)

	thread := d.AddThread(discordtest.Thread{From: old.ID})
	for _, between := range []int{0, 25} {
		w.bury(thread, between)
		got, raw = w.contextOf(w.mention(thread, "and this?"))
		require.NotNil(t, got.EventMessage.Quoted, raw)
		assert.Equal(t, "the plan", got.EventMessage.Quoted.Text)
	}
}
