package acceptance

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func (w *world) forgetTheTag() discordtest.Message {
	return w.discord.Post(discordtest.Post{ChannelID: w.discord.ChannelID, Text: "PRIVATE forgot"})
}

func (w *world) editTagIn(m discordtest.Message) (text string) {
	text = "<@" + w.discord.BotID + "> PRIVATE remembered"
	w.discord.EditMessage(m.ID, text)
	return text
}

func TestATagThatIsEditedInIsHeardLiveAndAfterAnOutage(t *testing.T) {
	w := running(t, "MCP_EVENTS_FEATURES=followups")
	d := w.discord
	guild := w.ear(mentions)
	w.awaitBackfill(1)
	heard := func(text string, edited ...discordtest.Message) {
		t.Helper()
		payloads := guild.drain(d.ChannelID)
		for _, m := range edited {
			assert.Equal(t, []any{text, "mention"}, []any{payloads[m.ID]["text"], payloads[m.ID]["trigger"]})
		}
		assert.Len(t, payloads, len(edited))
	}

	for _, partial := range []bool{false, true} {
		d.PartialUpdates(partial)
		m := w.forgetTheTag()
		heard("") // a later event does not shut the earlier message out
		text := w.editTagIn(m)
		w.recorded(w.eventID(m))
		heard(text, m)
		assert.Equal(t, "sent", w.reply(w.eventID(m), "PRIVATE answer").Status)
	}

	before := w.forgetTheTag()
	heard("")
	var during discordtest.Message
	var text string
	w.outage(func() {
		during = w.forgetTheTag()
		w.editTagIn(before)
		text = w.editTagIn(during)
	})
	heard(text, before, during)
}

func TestNoOtherUpdateIsAnEventOrChangesOne(t *testing.T) {
	w := newWorld(t, "MCP_EVENTS_FEATURES=all")
	d := w.discord
	d.SetMessageContent(true)
	tag := "<@" + d.BotID + "> PRIVATE-OLD"
	beforeFirstStart := d.Post(discordtest.Post{ChannelID: d.ChannelID, Text: tag, At: time.Now().Add(-time.Minute)})
	w.startServer()
	w.startWorker()
	w.awaitBackfill(1)
	d.EditMessage(beforeFirstStart.ID, tag+" with a typo mended")
	overAnHour := w.forgetTheTag()
	w.outage(func() { w.pass(61 * time.Minute) })

	// The gateway skips these two, so before the next pass only an update could make them events.
	skipped := discordtest.Post{ChannelID: d.ChannelID, Text: tag, Silent: true}
	command := d.Post(skipped)
	skipped.Members = map[string]string{
		"edited_timestamp": command.Time.Add(-10 * time.Minute).UTC().Format(`"2006-01-02T15:04:05Z"`),
	}
	editedThen := d.Post(skipped)
	guild := w.ear(mentions)
	start := result[polled](w, "events/poll", object{"name": mentions}).Cursor
	recorded := d.Mention(d.ChannelID, "PRIVATE as first written")
	guild.expect(w.eventID(recorded))

	for _, partial := range []bool{false, true} {
		d.PartialUpdates(partial)
		for _, m := range []discordtest.Message{command, editedThen, recorded} {
			d.PinMessage(m.ID)
			d.PreviewLink(m.ID, discordtest.Embed{Title: "PRIVATE-OLD page"})
		}
		d.EditMessage(overAnHour.ID, tag)
		d.EditMessage(recorded.ID, tag)
		d.EditMessage(w.forgetTheTag().ID, "PRIVATE-OLD still no tag")
	}
	d.PartialUpdates(false)
	d.AddThread(discordtest.Thread{From: command.ID})

	// Updates are taken in order, so once this one is an event the others have been judged.
	last := w.forgetTheTag()
	w.editTagIn(last)
	w.recorded(w.eventID(last))
	assert.Equal(t, []string{last.ID}, slices.Collect(maps.Keys(guild.drain(d.ChannelID))))
	replayed := result[struct{ Events []webhook }](w, "events/poll", object{"name": mentions, "cursor": start})
	assert.Equal(t, recorded.Text, replayed.Events[0].Data["text"])
	assert.NotContains(t, w.stored(), "PRIVATE-OLD")
}

func TestWithoutFollowupsAnEditIsNoEventAtOnce(t *testing.T) {
	w := running(t, "MCP_EVENTS_FEATURES=media")
	guild := w.ear(mentions)
	w.awaitBackfill(1)
	w.editTagIn(w.forgetTheTag())
	assert.Empty(t, guild.drain(w.discord.ChannelID))
}
