package acceptance

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func TestChatRunsNoTurnTwiceAfterAKill(t *testing.T) {
	needsSetsid(t)
	c := chatting(t)
	d, life := c.discord, c.lifeline()
	turn := d.DM(unruly)
	c.logs("detached")
	waiting := d.DM("waited")
	assert.Contains(t, c.say("/status"), "Waiting: 1 message")
	require.True(t, life.held())
	require.NoError(t, c.runner.Kill())
	life.awaitRelease()
	<-c.runner.Ended()

	c.start()
	assert.Regexp(t, "interrupted.*/retry", c.answerTo(turn).Text)
	assert.Equal(t, "waited", c.answerTo(waiting).Text)

	// An answer that could not be sent before the kill is sent after it.
	stored := d.DM(atGate)
	c.logs("at the gate")
	c.stop(c.worker)
	c.openGate("PRIVATE answer")
	c.logs("reply to", c.eventID(stored), "WORKER_UNAVAILABLE")
	c.kill(c.runner)
	c.startWorker()
	c.start()
	assert.Equal(t, "PRIVATE answer", c.answerTo(stored).Text)

	assert.Equal(t, "last", c.say("last"))
	assert.Len(t, c.repliesTo(turn), 1)
	assert.Equal(t, []string{unruly, "waited", atGate, "last"}, c.prompts())
}

// backUpRunner copies the files of a stopped runner.
func (c *chat) backUpRunner() (restore func()) {
	backup := c.TempDir()
	require.NoError(c, os.CopyFS(backup, os.DirFS(c.dbFolder())))
	return func() {
		require.NoError(c, os.RemoveAll(c.dbFolder()))
		require.NoError(c, os.CopyFS(c.dbFolder(), os.DirFS(backup)))
	}
}

func TestChatRunsNothingAgainAfterARestore(t *testing.T) {
	c := chatting(t)
	var said []string
	say := func(text string) {
		t.Helper()
		said = append(said, text)
		assert.Equal(t, text, c.say(text))
		require.Equal(t, said, c.prompts())
	}
	say("before the backup")
	c.stop(c.runner)
	var restoreWorker func()
	restoreRunner := c.backUpRunner()
	c.outage(func() { restoreWorker = c.backUp() })
	c.start()
	say("deploy")

	c.stop(c.runner)
	restoreRunner()
	c.start()
	say("after the runner's restore")

	c.outage(restoreWorker)
	say("after the worker's restore")

	// With a backup of the whole machine, only Discord still knows what was answered.
	c.stop(c.runner)
	restoreRunner()
	c.outage(restoreWorker)
	c.start()
	say("after both")
}

func TestChatFirstTakesTheUnansweredMessagesOfFiveMinutes(t *testing.T) {
	c := newChat(t, "--chat", "--exec", puppet)
	d := c.discord
	written := func(ago time.Duration, text string) discordtest.Message {
		m := d.Post(discordtest.Post{Text: text, At: time.Now().Add(-ago)})
		c.recorded(c.eventID(m))
		return m
	}
	written(6*time.Minute, "too old")
	require.Equal(t, "sent", c.reply(c.eventID(written(3*time.Minute, "answered")), "by another agent").Status)
	dm := written(2*time.Minute, "in a DM")
	mention := d.Mention(d.ChannelID, "in the guild")
	c.recorded(c.eventID(mention))

	c.start()
	assert.Equal(t, "in a DM", c.answerTo(dm).Text)
	assert.Equal(t, "in the guild", c.answerTo(mention).Text)
	assert.ElementsMatch(t, []string{"in a DM", "in the guild"}, c.prompts())
}
