package scenario

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
)

var unanswered = sendStep{arrives: true, fault: badGateway}

func TestAnEchoSettlesAnUncertainPart(t *testing.T) {
	runDesk(t, func(d *desk) {
		d.script = []sendStep{unanswered}
		d.reply("hi", tool.NeedsReview)
		echo := d.history[0]
		d.history = nil

		forged := echo
		forged.Author.ID = 99
		d.ledger.Echo(d.Context(), forged)
		d.reply("hi", tool.NeedsReview)
		d.ledger.Echo(d.Context(), echo)
		require.True(d, d.reply("hi", tool.Sent).Reconciled)
		require.Equal(d, 1, d.sends)
	})
}

func TestHistorySettlesAPartHoweverFarOnItLiesAndTheRestFollows(t *testing.T) {
	runDesk(t, func(d *desk) {
		for i := range message.ID(250) {
			d.history = append(d.history, message.Message{ID: d.question.Message + 1 + i})
		}
		d.script = []sendStep{{arrives: true}, unanswered}
		d.reply(threeParts, tool.NeedsReview)
		require.Len(d, d.reply(threeParts, tool.Sent).MessageIDs, 3)
		require.Equal(d, 3, d.sends)
	})
}

func TestOnePartsMessageIsNoEvidenceForItsTwin(t *testing.T) {
	runDesk(t, func(d *desk) {
		d.script = []sendStep{{arrives: true}, {fault: badGateway}}
		for range 2 {
			d.reply(strings.Repeat("a", 4000), tool.NeedsReview)
		}
		require.Equal(d, 2, d.sends)
	})
}

func TestARestoredLedgerSendsNothingTwice(t *testing.T) {
	runDesk(t, func(d *desk) {
		d.script = []sendStep{{arrives: true}, limited(time.Hour)}
		_, err := d.try(threeParts)
		require.ErrorIs(d, err, tool.RateLimited)
		halfway := d.store.Clone()
		sent := d.reply(threeParts, tool.Sent)

		for _, restored := range []struct {
			store *memstore.Store
			text  string
		}{{halfway, threeParts}, {memstore.New(), threeParts}, {memstore.New(), "another answer"}} {
			d.store = restored.store
			d.ledger = d.worker("restored", nil)
			receipt := d.reply(restored.text, tool.Sent)
			require.Equal(d, sent.MessageIDs, receipt.MessageIDs)
			require.Equal(d, restored.text != threeParts, strings.Contains(receipt.Reason, "was not sent"))
		}
		require.Len(d, d.history, 3)
	})
}

type typist chan time.Time

func (t typist) Type(context.Context, message.ID) error {
	t <- time.Now()
	return nil
}

func TestTypingLastsUntilTheReplyOrForAMinute(t *testing.T) {
	for name, c := range map[string]struct {
		age, thinks time.Duration
		want        int
	}{
		"answered at once":    {0, 0, 0},
		"answered after 25 s": {0, 25 * time.Second, 4},
		"never answered":      {0, time.Hour, 8},
		"an old event":        {time.Hour, time.Hour, 0},
	} {
		runDesk(t, func(d *desk) {
			typed := make(typist, 100)
			typing := inbox.NewTyping(inbox.TypingConfig{Typist: typed, Ledger: d.ledger, Clock: clock.System{}, DiscordClock: clock.System{}})
			defer typing.Close()
			typing.Delivered(protocol.Envelope{EventID: "e", Timestamp: protocol.Time{Time: time.Now().Add(-c.age)}, Data: []byte(`{"channel_id":"50"}`)})
			pass(c.thinks)
			d.reply("hi", tool.Sent)
			pass(time.Hour)
			require.Len(d, typed, c.want, name)
		})
	}
}
