package acceptance

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func (w *world) awaitRequests(route discordtest.Route, n int) {
	w.Helper()
	require.NoError(w, w.discord.Wait(w.ctx, func() bool { return w.discord.RequestCount(route) >= n }))
}

func TestFourIdenticalCallsMakeOneMessageAndOtherTextIsRefused(t *testing.T) {
	w := running(t)
	w.discord.SetNonceWindow(0)
	id := w.dm("question")
	var receipts [4]toolResult
	var calls sync.WaitGroup
	for i := range receipts {
		calls.Go(func() { receipts[i] = w.reply(id, "PRIVATE answer") })
	}
	calls.Wait()

	assert.Equal(t, "sent", receipts[0].Status)
	assert.Equal(t, [4]toolResult{receipts[0], receipts[0], receipts[0], receipts[0]}, receipts)
	assert.Equal(t, "REPLY_CHANGED", w.reply(id, "another answer").Code)
	assert.Equal(t, 1, w.discord.RequestCount(discordtest.CreateMessage))
}

func TestA502NeedsReviewAfterExactlyOnePost(t *testing.T) {
	w := running(t)
	id := w.dm("question")
	w.discord.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Status: 502})
	for range 2 {
		assert.Equal(t, "needs_review", w.reply(id, "answer").Status)
	}
	assert.Equal(t, 1, w.discord.RequestCount(discordtest.CreateMessage))
}

func TestARefusalByDiscordFailsWithAPlainReason(t *testing.T) {
	w := running(t)
	id := w.mention(w.discord.ChannelID, "question")
	w.discord.DenySend(w.discord.ChannelID)
	receipt := w.reply(id, "answer")
	assert.Equal(t, "failed", receipt.Status)
	assert.Contains(t, receipt.Reason, "lacks a permission")
	assert.Equal(t, receipt, w.reply(id, "answer"))
	assert.Equal(t, 1, w.discord.RequestCount(discordtest.CreateMessage))
}

func TestAReceiverCanReplyBeforeItAcknowledges(t *testing.T) {
	w := running(t)
	agent := w.subscriber(dms)
	agent.answerWith(func(hook webhook) int {
		assert.Equal(t, "sent", w.reply(hook.EventID, "from inside the webhook").Status)
		return 204
	})
	w.await("event delivered", w.dm("question"))
	assert.Len(t, w.discord.BotMessages(""), 1)
}

func TestACrashDuringASendIsNeverFollowedByAnother(t *testing.T) {
	w := running(t)
	id := w.dm("question")
	w.discord.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Hold: make(chan struct{})})
	interrupted := make(chan toolResult, 1)
	go func() { interrupted <- w.reply(id, "answer") }()
	w.awaitRequests(discordtest.CreateMessage, 1)
	w.kill(w.worker)
	assert.Equal(t, "WORKER_UNAVAILABLE", (<-interrupted).Code)

	w.startWorker()
	assert.Equal(t, "needs_review", w.reply(id, "answer").Status)
	assert.Equal(t, 1, w.discord.RequestCount(discordtest.CreateMessage))
}
