package scenario

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/reply"
)

// trusted listens for a moment, and returns the events that it was offered.
func (in *intake) trusted(from protocol.Position) (heard []protocol.Envelope, err error) {
	ledger := reply.NewLedger(reply.Config{Store: in.store, Clock: clock.System{}, Bot: botID})
	defer ledger.Close()
	stream := inbox.Trusted{
		Desk: inbox.Desk{Scope: scope, Log: in.log, Ledger: ledger, Clock: clock.System{}},
		Feed: feed.NewService(feed.Config{Log: in.log, Clock: clock.System{}}),
	}
	ctx, cancel := context.WithTimeout(in.Context(), time.Millisecond)
	defer cancel()
	err = stream.Stream(ctx, protocol.Caller{}, protocol.StreamParams{Position: from}, func(n protocol.Notice) error {
		if n.Event != nil {
			heard = append(heard, *n.Event)
		}
		return nil
	})
	if ctx.Err() != nil {
		return heard, nil
	}
	return heard, err
}

func TestATrustedStreamLooksBackAnHourOrMaxAgeIfThatIsLonger(t *testing.T) {
	runIntake(t, func(in *intake) {
		in.start()
		// In the end they are 181, 179, 61, 59 and 1 minutes old.
		for _, minutes := range []time.Duration{2, 118, 2, 58, 1} {
			in.say(dmID, authorID, "question")
			pass(minutes * time.Minute)
		}
		all, err := in.trusted(protocol.Position{MaxAgeMs: new(1e18)})
		require.NoError(in, err)
		require.Len(in, all, 5, "an age too large for a duration means everything")

		for maxAgeMs, want := range map[*float64]int{nil: 2, new(0.0): 2, new(2 * 60e3): 2, new(60 * 60e3): 2, new(180 * 60e3): 4} {
			heard, err := in.trusted(protocol.Position{MaxAgeMs: maxAgeMs})
			require.NoError(in, err)
			assert.Equal(in, all[5-want:], heard)
		}

		heard, err := in.trusted(protocol.Position{Cursor: &all[0].Cursor, MaxAgeMs: new(0.0)})
		require.NoError(in, err)
		assert.Len(in, heard, 4, "after a cursor, age does not count")
		_, err = in.trusted(protocol.Position{MaxAgeMs: new(-1.0)})
		assert.ErrorContains(in, err, "maxAgeMs must be")
	})
}
