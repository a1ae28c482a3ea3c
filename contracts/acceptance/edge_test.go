package acceptance

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func TestAnEdgeBlockDuringCatchUpLosesNothing(t *testing.T) {
	w := running(t)
	agent := w.subscriber(mentions)
	var missed []string
	w.outage(func() {
		missed = w.write(w.discord.ChannelID, 2)
		blocked := make(chan discordtest.Fault, 1)
		blocked <- discordtest.EdgeBlock()
		close(blocked)
		w.discord.OnRequest(func(r discordtest.Request) discordtest.Fault {
			if r.Route == discordtest.GetMessages && r.ChannelID == w.discord.ChannelID {
				return <-blocked
			}
			return discordtest.Fault{}
		})
	})
	agent.expect(missed...)
	agent.expect(w.mention(w.discord.ChannelID, "live"))
}

func TestAnEdgeBlockNeverFailsAReply(t *testing.T) {
	w := running(t)
	d := w.discord
	d.SetNonceWindow(0)
	for i, block := range []discordtest.Fault{
		discordtest.EdgeBlock(), discordtest.Refusal(http.StatusForbidden, 40333),
		{Status: http.StatusRequestTimeout}, {Status: http.StatusUnauthorized, Body: "<p>Log in to the proxy"},
	} {
		d.Fail(discordtest.CreateMessage, 1, block)
		require.Equal(t, "sent", w.reply(w.dm("question"), "answer").Status)
		require.Len(t, d.BotMessages(""), i+1)
	}
}

// restoredAfterAReply returns a mention whose answer is in Discord, and no longer in the store.
func (w *world) restoredAfterAReply() (eventID string, first toolResult) {
	w.discord.SetNonceWindow(0)
	eventID = w.mention(w.discord.ChannelID, "question")
	var restore func()
	w.outage(func() { restore = w.backUp() })
	first = w.reply(eventID, "answer")
	require.Equal(w, "sent", first.Status)
	w.outage(restore)
	return eventID, first
}

func TestAnEdgeBlockDoesNotBlindTheSearchAfterARestore(t *testing.T) {
	w := running(t)
	id, first := w.restoredAfterAReply()
	w.discord.Fail(discordtest.GetMessages, 1, discordtest.EdgeBlock())
	assert.Equal(t, first.MessageID, w.reply(id, "answer").MessageID)
	assert.Len(t, w.discord.BotMessages(""), 1)
}

func TestABlockThatOutlastsTheSearchIsARetriableRefusal(t *testing.T) {
	w := running(t)
	id, first := w.restoredAfterAReply()
	w.discord.Fail(discordtest.GetMessages, discordtest.Always, discordtest.EdgeBlock())
	refusal := w.reply(id, "answer")
	require.Equal(t, "DISCORD_UNAVAILABLE", refusal.Code)
	assert.True(t, refusal.Retriable)

	w.discord.ClearFaults()
	assert.Equal(t, first.MessageID, w.reply(id, "answer").MessageID)
	assert.Len(t, w.discord.BotMessages(""), 1)
}

func TestHistoryThatIsEmptyForLackOfPermissionLeadsToNoSecondAnswer(t *testing.T) {
	w := running(t)
	id, _ := w.restoredAfterAReply()
	w.discord.DenyHistory(w.discord.ChannelID)
	assert.Contains(t, w.reply(id, "answer").Reason, "Read Message History")
	assert.Len(t, w.discord.BotMessages(""), 1)
}

func TestHistoryThatIsRefusedLeadsToNoSecondAnswer(t *testing.T) {
	w := running(t)
	id, _ := w.restoredAfterAReply()
	w.discord.Fail(discordtest.GetMessages, discordtest.Always, discordtest.Refusal(http.StatusForbidden, 50001))
	assert.Equal(t, "DISCORD_UNAVAILABLE", w.reply(id, "answer").Code)
	assert.Len(t, w.discord.BotMessages(""), 1)
}

func TestASearchThatIsRefusedHalfwayKeepsWhatItFound(t *testing.T) {
	w := running(t)
	d := w.discord
	id, first := w.restoredAfterAReply()
	for range 100 {
		d.Post(discordtest.Post{ChannelID: d.ChannelID, Text: "chatter"})
	}
	d.Fail(discordtest.GetMessages, 1, discordtest.Fault{})
	d.Fail(discordtest.GetMessages, 1, discordtest.Refusal(http.StatusForbidden, 50001))
	assert.Equal(t, first.MessageID, w.reply(id, "answer").MessageID)
	assert.Len(t, d.BotMessages(""), 1)
}

func TestTheStartWaitsOutABlockButNotAWrongAddress(t *testing.T) {
	w := newWorld(t)
	notFound := discordtest.Fault{Status: http.StatusNotFound, Body: "<p>Not found"}
	w.discord.Fail(discordtest.GetMe, 1, discordtest.EdgeBlock())
	w.discord.Fail(discordtest.GetMe, 1, notFound)
	w.startWorker()
	w.stop(w.worker)

	w.discord.Fail(discordtest.GetMe, discordtest.Always, notFound)
	w.failsWith("^token: .*404.* => .*DISCORD_API_URL")
	worker := w.spawn(w.command("worker", nil))
	assert.Equal(t, 1, worker.Exit(w.ctx))
	assert.Regexp(t, "whose token this is .check DISCORD_API_URL.*404", worker.Log())
}

func TestAnEdgeBlockIsNotTakenForAGuildWithoutTheBot(t *testing.T) {
	w := newWorld(t)
	d := w.discord
	d.Fail(discordtest.GetGuildMember, 1, discordtest.EdgeBlock())
	w.failsWith("^guild: .*403.* => .*run doctor again")

	for _, route := range []discordtest.Route{discordtest.GetMe, discordtest.GetApplication, discordtest.GetGuildMember} {
		d.Fail(route, 1, discordtest.EdgeBlock())
	}
	code, _, log := w.scriptedSetup(d.Token, nil, "--token-stdin", "--author", d.AuthorID, "--guild", d.GuildID)
	assert.Zero(t, code, log)
}

func TestGoingAwayAndFailedDialsEndInAResume(t *testing.T) {
	for name, drop := range map[string]func(w *world){
		"close code 1001": func(w *world) { w.discord.Inject(discordtest.CloseWith(1001)) },
		"five failed dials": func(w *world) {
			d := w.discord
			d.RefuseConnections(true)
			d.Inject(discordtest.Cut)
			must(w.worker.AwaitNth(w.ctx, 5, "gateway connection failed"))(w)
			d.RefuseConnections(false)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := running(t)
			drop(w)
			assert.Contains(t, must(w.worker.AwaitNth(w.ctx, 2, "gateway up"))(t), "resumed=true")
			assert.Equal(t, 1, w.discord.Stats().Identifies)
		})
	}
}
