package acceptance

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// doubtful makes a reply whose first part reaches Discord, though neither answer nor echo says so.
func (w *world) doubtful(text string) (eventID string) {
	w.discord.SetNonceWindow(0)
	w.discord.SuppressEcho(true)
	w.discord.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Drop: true, AfterEffect: true})
	eventID = w.dm("question")
	require.Equal(w, "needs_review", w.reply(eventID, text).Status)
	return eventID
}

func TestALateEchoSettlesAnUncertainReply(t *testing.T) {
	w := running(t)
	d := w.discord
	id := w.doubtful("PRIVATE answer")
	sent := d.BotMessages("")[0]
	d.SuppressEcho(false)
	d.Redispatch(sent.ID)
	w.await("reply settled", id)
	d.DeleteMessage(sent.ID) // so that history cannot be the evidence

	receipt := w.reply(id, "PRIVATE answer")
	assert.Equal(t, toolResult{Status: "sent", MessageID: sent.ID, MessageIDs: []string{sent.ID}, ChannelID: sent.ChannelID, Reconciled: true}, receipt)
	assert.Equal(t, 1, d.RequestCount(discordtest.CreateMessage))
}

func TestHistorySettlesAnUncertainPartAndTheRestFollows(t *testing.T) {
	w := running(t)
	text, parts := paragraphs(3)
	id := w.doubtful(text)
	require.Len(t, w.discord.BotMessages(""), 1)

	receipt := w.reply(id, text)
	ids, texts := idsAndTexts(w.discord.BotMessages(""))
	assert.Equal(t, "sent", receipt.Status)
	assert.True(t, receipt.Reconciled)
	assert.Equal(t, ids, receipt.MessageIDs)
	assert.Equal(t, parts, texts)
}

func TestHistoryIsSearchedBeyondItsFirstPageAfterACrash(t *testing.T) {
	w := running(t)
	d := w.discord
	id := w.mention(d.ChannelID, "question")
	for range 150 {
		d.Post(discordtest.Post{ChannelID: d.ChannelID, Text: "chatter"})
	}
	d.SetNonceWindow(0)
	d.SuppressEcho(true)
	d.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Hold: make(chan struct{}), AfterEffect: true})
	interrupted := make(chan toolResult, 1)
	go func() { interrupted <- w.reply(id, "answer") }()
	sent := must(d.WaitBotMessages(w.ctx, "", 1))(t)[0]
	w.kill(w.worker)
	<-interrupted

	w.startWorker()
	assert.Equal(t, toolResult{Status: "sent", MessageID: sent.ID, MessageIDs: []string{sent.ID}, ChannelID: d.ChannelID, Reconciled: true}, w.reply(id, "answer"))
	assert.Equal(t, 1, d.RequestCount(discordtest.CreateMessage))
}

func TestTheSameTextToAnotherQuestionIsNoEvidence(t *testing.T) {
	w := running(t)
	first, second := w.dm("one"), w.dm("two")
	w.discord.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Status: 500})
	require.Equal(t, "needs_review", w.reply(first, "yes").Status)
	require.Equal(t, "sent", w.reply(second, "yes").Status)
	assert.Equal(t, "needs_review", w.reply(first, "yes").Status)
	assert.Equal(t, 2, w.discord.RequestCount(discordtest.CreateMessage))
}

func TestARestoredBackupAnswersNothingTwice(t *testing.T) {
	w := running(t)
	w.discord.SetNonceWindow(0)
	inBackup, unanswered := w.dm("one"), w.dm("two")
	var restore func()
	w.outage(func() { restore = w.backUp() })
	afterBackup := w.dm("three")
	first, second := w.reply(inBackup, "answer"), w.reply(afterBackup, "answer")
	w.outage(restore)

	same, other := w.reply(inBackup, "answer"), w.reply(afterBackup, "another answer")
	assert.Equal(t, []string{"sent", first.MessageID}, []string{same.Status, same.MessageID})
	assert.Equal(t, []string{"sent", second.MessageID}, []string{other.Status, other.MessageID})
	assert.Len(t, w.discord.BotMessages(""), 2)
	assert.Equal(t, "sent", w.reply(unanswered, "answer").Status)
	assert.Len(t, w.discord.BotMessages(""), 3)
}
