package scenario

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/protocol"
)

const newURL = "https://agent.example/new"

// failingOnly gives one event to the only recipient, and then lets it fail with the outcome.
func (e *engine) failingOnly(outcome callback.Outcome) {
	e.config.MaxRecipients, e.caller.Grant = 1, "grant"
	e.restartOn(e.store)
	e.subscribe()
	e.emit("delivered")
	pass(time.Second)
	e.answerWith(func(p post) callback.Outcome {
		if p.URL == hookURL {
			return outcome
		}
		return callback.Outcome{Status: 204}
	})
}

func (e *engine) labelsAt(url string, posts []post) (labels []string) {
	for _, p := range posts {
		if p.URL == url {
			labels = append(labels, p.label())
		}
	}
	return labels
}

func (e *engine) isRefusedThePlace() {
	e.Helper()
	_, err := e.trySubscribe(to(newURL))
	require.ErrorIs(e, err, protocol.ResourceExhausted)
}

func TestANewCallbackTakesOverFromOneThatFailedThreeEvents(t *testing.T) {
	for _, grant := range []string{"grant", ""} {
		runEngine(t, func(e *engine) {
			e.failingOnly(callback.Outcome{Status: 410})
			e.emit("a", "b")
			e.isRefusedThePlace()
			e.emit("c")
			e.caller.Grant = "another grant"
			e.isRefusedThePlace()

			e.take()
			e.caller.Grant = grant
			e.subscribe(to(newURL))
			e.emit("d")
			posts := e.take()
			assert.Equal(e, []string{"verification", "a", "b", "c", "d"}, e.labelsAt(newURL, posts))
			assert.Equal(e, []string{"terminated"}, e.labelsAt(hookURL, posts))
		})
	}
}

func TestANewCallbackTakesOverFromOneThatFailedForFiveMinutes(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.failingOnly(callback.Outcome{Fault: callback.Unreachable})
		e.emit("a", "b")
		pass(299 * time.Second)
		e.isRefusedThePlace()
		pass(time.Second)
		assert.False(e, e.subscribe(to(newURL)).Truncated)
		assert.Equal(e, []string{"verification", "a", "b"}, e.labelsAt(newURL, e.take()))
	})
}

func TestARecipientThatHasRecoveredKeepsItsPlace(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.failingOnly(callback.Outcome{Status: 410})
		e.emit("a", "b", "c")
		pass(time.Second)
		e.refuse(nil)
		e.emit("d")
		pass(time.Hour)
		e.isRefusedThePlace()
	})
}
