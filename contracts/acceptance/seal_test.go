package acceptance

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	keyA = "MCP_EVENTS_ENCRYPTION_KEY=PRIVATE-key-a-0123456789abcdef0123456789"
	keyB = "MCP_EVENTS_ENCRYPTION_KEY=PRIVATE-key-b-0123456789abcdef0123456789"
)

func TestAKeyThatIsTurnedOnLaterSealsTheSecretsAlreadyStored(t *testing.T) {
	w := running(t)
	agent := w.subscriber(dms)
	agent.subscribe(object{"delivery": object{"mode": "webhook", "url": agent.url, "secret": secretB}})
	require.Contains(t, w.stored(), secretA)
	require.Contains(t, w.stored(), secretB)

	w.outage(func() {}, keyA)
	hook := agent.expect(w.dm("hi"))
	assert.True(t, hook.signedWith(secretA) && hook.signedWith(secretB))
	w.subscriber(mentions)
	assert.NotContains(t, w.stored(), secretA[6:])
	assert.NotContains(t, w.stored(), secretB[6:])
}

func TestAWrongMissingOrShortKeyStopsTheStartAndHarmsNothing(t *testing.T) {
	w := newWorld(t)
	w.startServer()
	w.startWorker(keyA)
	agent := w.subscriber(dms)
	w.outage(func() {
		assert.Regexp(t, "another key.*MCP_EVENTS_ENCRYPTION_KEY.*forget-key", w.refusal("worker", []string{keyB}))
		assert.Regexp(t, "no key was given.*MCP_EVENTS_ENCRYPTION_KEY", w.refusal("worker", nil))
		assert.Contains(t, w.refusal("worker", []string{"MCP_EVENTS_ENCRYPTION_KEY=PRIVATE"}), "32 characters")
	}, keyA)
	agent.expect(w.dm("hi"))
	assert.Equal(t, 2, w.discord.Stats().Identifies)
}

func TestAWorkerOfAnotherOwnerDoesNotSealTheStore(t *testing.T) {
	w := running(t)
	agent := w.subscriber(dms)
	w.outage(func() {
		assert.Contains(t, w.refusal("worker", []string{"MCP_EVENTS_OWNER=other", keyA}), "another bot or owner")
	})
	agent.expect(w.dm("hi"))
}

func TestForgetKeyLetsASubscriberGoOnFromItsCursorUnderANewKey(t *testing.T) {
	w := newWorld(t)
	w.startServer()
	w.startWorker(keyA)
	agent := w.subscriber(dms)
	hook := agent.expect(w.dm("one"))
	receipt := w.reply(hook.EventID, "answer")
	assert.Contains(t, w.operate(1, "forget-key"), "stop it first")

	w.outage(func() { assert.Contains(t, w.operate(0, "forget-key"), "1 subscriptions have lapsed") }, keyB)
	missed := w.dm("two")
	assert.False(t, agent.subscribe(object{"cursor": hook.Cursor}).Truncated)
	agent.expect(missed, w.dm("three"))
	assert.Equal(t, receipt, w.reply(hook.EventID, "answer"))
	assert.NotContains(t, w.stored(), secretA[6:])
}

func TestAStandbyWithoutTheKeyLeavesTheLeaseToAWorkerThatHasIt(t *testing.T) {
	w := sharedWorld(t)
	w.startServer()
	w.startWorker()
	agent := w.subscriber(dms)
	keyless := w.addPair("keyless")
	keyless.await("standing by")
	keyed := w.addPair("keyed", keyA)
	keyed.await("standing by")
	w.stop(keyed.worker)
	w.stop(w.worker)

	require.Equal(t, 78, keyless.worker.Exit(w.ctx))
	assert.Contains(t, keyless.worker.Log(), "MCP_EVENTS_ENCRYPTION_KEY")
	keyed.startWorker()
	agent.expect(keyed.dm("hi"))
}
