package acceptance

import (
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func always(status int) func(webhook) int { return func(webhook) int { return status } }

func TestRetriesKeepOrderAndID(t *testing.T) {
	w := running(t)
	agent := w.receiver(dms)
	agent.subscribe(object{"_meta": sep})
	var attempts atomic.Int32
	agent.answerWith(func(webhook) int { return []int{503, 302, 204}[min(attempts.Add(1)-1, 2)] })
	first, second := w.dm("one"), w.dm("two")

	id := agent.expect(first).header.Get("webhook-id")
	assert.Equal(t, id, agent.expect(first, first).header.Get("webhook-id"))
	assert.NotEqual(t, id, agent.expect(second).header.Get("webhook-id"))
}

func TestAGivenUpEventOwesAGapAndBlocksNothing(t *testing.T) {
	w := running(t)
	agent := w.subscriber(dms)
	agent.answerWith(func(hook webhook) int {
		return map[any]int{"gone": 410, "invalid": 422, "fine": 200, nil: 200}[hook.Data["text"]]
	})
	gone, invalid, fine := w.dm("gone"), w.dm("invalid"), w.dm("fine")
	agent.expect(gone, "gap", invalid, invalid, invalid, "gap", fine)
	w.await("event given up", gone)
}

func TestUnsubscribingAndExpiryStopDelivery(t *testing.T) {
	w := running(t)
	left := w.subscriber(dms)
	left.unsubscribe()
	lapsed := w.receiver(dms)
	w.await("subscription expired", lapsed.subscribe(object{"ttlMs": 1000}).ID)

	w.dm("for nobody")
	w.subscriber(dms).expect(w.dm("for the third"))
	w.stop(w.worker)
	assert.Empty(t, left.got)
	assert.Empty(t, lapsed.got)
}

func TestRestartsKeepSubscriptionsUndeliveredEventsAndTheLedger(t *testing.T) {
	w := running(t)
	agent := w.subscriber(dms)
	answered := agent.expect(w.dm("answered")).EventID
	receipt := w.reply(answered, "once")
	agent.answerWith(always(503))
	first, second := w.dm("one"), w.dm("two")
	agent.expect(first)

	require.NoError(t, w.worker.Signal(os.Interrupt))
	require.Zero(t, w.worker.Exit(w.ctx))
	w.stop(w.server)
	w.startWorker()
	w.kill(w.worker)
	agent.answerWith(always(204))
	w.startWorker()
	w.startServer()

	w.await("event delivered", first)
	assert.Equal(t, second, agent.skip(first).EventID)
	assert.Equal(t, receipt, w.reply(answered, "once"))
	assert.Equal(t, "sent", w.reply(first, "after the restart").Status)
	assert.Len(t, w.discord.BotMessages(""), 2)
}

func TestANewSecretSignsBesideTheOldOne(t *testing.T) {
	w := running(t)
	agent := w.receiver(dms)
	first := agent.subscribe(nil)
	refreshed := agent.subscribe(object{"delivery": object{"mode": "webhook", "url": agent.url, "secret": secretB}})
	assert.Equal(t, first.ID, refreshed.ID)
	assert.True(t, refreshed.DeliveryStatus.Active)

	hook := agent.expect(w.dm("hi"))
	assert.True(t, hook.signedWith(secretA) && hook.signedWith(secretB))
}
