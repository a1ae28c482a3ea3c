package scenario

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/client"
)

func TestUnsubscribeDropsARecordThatNoOtherTryCouldEnd(t *testing.T) {
	errInvalid := &client.ServerError{Code: -32602}
	for name, c := range map[string]struct {
		subscribe, unsubscribe error
		after                  time.Duration
		stays                  bool
	}{
		"a wrong argument":               {subscribe: errInvalid, unsubscribe: errInvalid},
		"a forbidden argument":           {subscribe: errForbidden, unsubscribe: errForbidden},
		"refused, and the server gone":   {subscribe: errInvalid, unsubscribe: errLink},
		"unanswered, and then forbidden": {subscribe: errLink, unsubscribe: errForbidden, stays: true},
		"arguments that no longer fit":   {unsubscribe: errInvalid},
		"forbidden after its expiry":     {unsubscribe: errForbidden, after: 2 * time.Hour},
		"unanswered twice":               {subscribe: errLink, unsubscribe: errLink, stays: true},
		"forbidden while it lives":       {unsubscribe: errForbidden, stays: true},
	} {
		t.Run(name, func(t *testing.T) {
			runAgent(t, func(a *agent) {
				a.on("subscribe", granting(time.Hour, ""))
				if c.subscribe != nil {
					a.on("subscribe", saying("", c.subscribe))
				}
				_, err := a.trySubscribe()
				require.ErrorIs(a, err, c.subscribe)
				pass(c.after)
				a.on("unsubscribe", saying("", c.unsubscribe))
				err = a.Unsubscribe(a.Context(), "k")
				assert.Equal(a, c.stays, err != nil, err)
				assert.Equal(a, c.stays, len(a.records()) == 1)
			})
		})
	}
}
