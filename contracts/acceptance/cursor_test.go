package acceptance

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func TestACursorReplaysWhatFollowsItAcrossARestart(t *testing.T) {
	w := running(t)
	agent := w.subscriber(dms)
	cursor := agent.expect(w.dm("one")).Cursor
	second := agent.expect(w.dm("two")).EventID
	agent.unsubscribe()
	third := w.dm("three")
	w.outage(func() {})

	assert.False(t, agent.subscribe(object{"cursor": cursor}).Truncated)
	agent.expect(second, third, w.dm("live"))
}

func TestMaxAgeSkipsOlderEventsAndSaysSo(t *testing.T) {
	w := running(t)
	agent := w.receiver(dms)
	cursor := agent.subscribe(nil).Cursor
	agent.unsubscribe()
	old := w.recorded(w.eventID(w.discord.Post(discordtest.Post{Text: "old", At: time.Now().Add(-time.Hour)})))
	recent := w.dm("recent")

	assert.True(t, agent.subscribe(object{"cursor": cursor, "maxAgeMs": 600_000}).Truncated)
	agent.expect(recent)
	agent.unsubscribe()
	assert.False(t, agent.subscribe(object{"cursor": cursor, "maxAgeMs": 7_200_000}).Truncated)
	agent.expect(old, recent)
}

func TestACursorFromAnotherLogIsTruncatedAndStartsNow(t *testing.T) {
	w := running(t)
	agent := w.subscriber(dms)
	hook := agent.expect(w.dm("in the first log"))
	w.outage(w.wipe)
	w.dm("before the subscription")

	assert.True(t, agent.subscribe(object{"cursor": hook.Cursor}).Truncated)
	agent.expect(w.dm("after it"))
}

func TestACursorThatARestoreUndidIsTruncatedAndSkipsNothing(t *testing.T) {
	w := running(t)
	kept := w.dm("in the backup")
	var restore func()
	w.outage(func() { restore = w.backUp() })
	agent := w.subscriber(dms)
	deleted := w.discord.DM("not in the backup")
	cursor := agent.expect(w.eventID(deleted)).Cursor
	w.discord.DeleteMessage(deleted.ID)
	w.outage(restore)
	later := w.dm("takes the same position")

	assert.True(t, agent.subscribe(object{"cursor": cursor}).Truncated)
	agent.expect(kept, later)
}

func TestANewAuthorTerminatesTheSubscriptionAndHidesTheFormerOnesMessages(t *testing.T) {
	w := running(t)
	d := w.discord
	agent := w.receiver(dms)
	cursor := agent.subscribe(nil).Cursor
	former := agent.expect(w.dm("from the former author")).EventID
	w.await("event delivered", former)
	successor := d.AddUser("successor")
	w.outage(func() {}, "MCP_EVENTS_AUTHOR_ID="+successor)

	assert.Equal(t, -32012, agent.expect("terminated").Error.Code)
	w.await("subscription terminated")
	assert.Equal(t, "EVENT_NOT_FOUND", w.reply(former, "no").Code)
	agent.subscribe(object{"cursor": cursor})
	agent.expect("discord_dm_" + d.Post(discordtest.Post{ChannelID: d.DMChannel(successor), AuthorID: successor, Text: "hi"}).ID)
}
