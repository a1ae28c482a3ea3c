package acceptance

import (
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// unruly makes the puppet start a grandchild that leaves its session, loses its parent and ignores SIGTERM.
const unruly = `sh exec 3> lifeline; (setsid sh -c 'trap "" TERM HUP; echo detached >&2; exec sleep 600' &); sleep 600`

func needsSetsid(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("this system has no setsid")
	}
}

func TestChatMergesWhatWaitedAsItNowReads(t *testing.T) {
	c := chatting(t)
	d := c.discord
	first := d.DM(atGate)
	c.logs("at the gate")
	kept, deleted, edited, last := d.DM("one"), d.DM("a mistake"), d.DM("tow"), d.DM("three")
	assert.Regexp(t, `(?s)Turn 1 has been running for .*Waiting: 4 messages`, c.say("/STATUS"))
	assert.Regexp(t, `(?s)/stop.*/new.*/retry.*/status`, c.say("!help"))
	assert.Equal(t, "meanwhile", c.sayIn(d.ChannelID, "meanwhile"), "another conversation does not wait")
	c.progressIn(d.DMChannelID, "Working for") // by now they have really had to wait
	d.DeleteMessage(deleted.ID)
	d.EditMessage(edited.ID, "<@"+d.BotID+"> two") // a tag that the event did not have
	c.openGate("through")

	assert.Equal(t, "through", c.answerTo(first).Text)
	assert.Equal(t, "one\n\ntwo\n\nthree", c.answerTo(last).Text)
	assert.Empty(t, append(c.repliesTo(kept), c.repliesTo(edited)...))
	assert.Regexp(t, `(?s)^Nothing is running here.*2 turns`, c.say("/status"))
	assert.Equal(t, []string{atGate, "meanwhile", "one\n\ntwo\n\nthree"}, c.prompts())
}

func TestChatStopEndsAllThatATurnStartedButNotForAStranger(t *testing.T) {
	needsSetsid(t)
	c := chatting(t)
	d, life := c.discord, c.lifeline()
	turn := d.Mention(d.ChannelID, unruly)
	c.logs("detached")

	stranger := d.AddUser("stranger")
	for _, text := range []string{"sh touch made", "/stop", "/new", "/status"} {
		m := d.Post(discordtest.Post{ChannelID: d.ChannelID, AuthorID: stranger, Text: "<@" + d.BotID + "> " + text})
		c.logs(c.eventID(m), "--allow-author")
		defer func() { assert.Empty(t, d.Replies(m.ID), text) }()
	}
	assert.Contains(t, c.say("/stop"), "Nothing is running here. Running elsewhere: 1 turn", "/stop is for one conversation")
	require.True(t, life.held())

	d.Mention(d.ChannelID, "never run")
	assert.Regexp(t, "Stopped.*1 message", c.sayIn(d.ChannelID, "/stop"))
	assert.False(t, life.held(), "the reply comes only when it is true")
	assert.Contains(t, c.answerTo(turn).Text, "stopped")

	again := d.Mention(d.ChannelID, "/retry")
	must(c.runner.AwaitNth(c.ctx, 2, "detached"))(t)
	assert.Contains(t, c.sayIn(d.ChannelID, "Stop"), "Stopped")
	assert.False(t, life.held())
	assert.Contains(t, c.answerTo(again).Text, "stopped")

	assert.Equal(t, "stop", c.sayIn(d.ChannelID, "stop"), "with no turn it is a word like any other")
	assert.Equal(t, []string{unruly, unruly, "stop"}, c.prompts())
}

// Delivery alone brings typing for a minute, and none for a message over two minutes old. So the typing here is the
// runner's doing, as it is in the second minute of a long turn.
func TestChatKeepsTypingAndShowsTheTimeWhileATurnRuns(t *testing.T) {
	c := newChat(t, "--chat", "--exec", puppet)
	d := c.discord
	m := d.Post(discordtest.Post{Text: atGate, At: time.Now().Add(-3 * time.Minute)})
	c.recorded(c.eventID(m))
	c.start()
	progress := c.progressIn(d.DMChannelID, "Working for")
	c.awaitRequests(discordtest.Typing, 1)
	must(d.WaitShown(c.ctx, progress.ID, func(now discordtest.Shown) bool { return now.Text != progress.Text }))(t)
	c.awaitRequests(discordtest.Typing, d.RequestCount(discordtest.Typing)+1)

	c.openGate("done")
	assert.Equal(t, "done", c.answerTo(m).Text)
	must(d.WaitDeleted(c.ctx, progress.ID))(t)
}
