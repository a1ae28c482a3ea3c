package scenario

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

var (
	badGateway = &message.Fault{Kind: message.Uncertain, Status: 502}
	threeParts = strings.Repeat("a", 2000) + strings.Repeat("b", 2000) + "c"
)

func limited(d time.Duration) sendStep {
	return sendStep{fault: &message.Fault{Kind: message.RateLimited, Wait: d}}
}

func TestIdenticalCallsOnTwoWorkersMakeOneMessage(t *testing.T) {
	runDesk(t, func(d *desk) {
		alive := func(string) bool { return true }
		receipts := make(chan tool.Receipt)
		for _, name := range []string{"one", "two"} {
			ledger := d.worker(name, alive)
			for range 2 {
				go func() {
					receipt, _ := ledger.Reply(d.Context(), d.question, "hi")
					receipts <- receipt
				}()
			}
		}
		all := []tool.Receipt{<-receipts, <-receipts, <-receipts, <-receipts}
		want := d.reply("hi", tool.Sent)
		first := want
		first.Repeated = false
		require.ElementsMatch(d, []tool.Receipt{first, want, want, want}, all)
		require.Equal(d, 1, d.sends)
	})
}

func TestACallerHangingUpDoesNotAbortTheSend(t *testing.T) {
	runDesk(t, func(d *desk) {
		ctx, hangUp := context.WithCancel(d.Context())
		d.script = []sendStep{{arrives: true, during: hangUp}}
		_, err := d.ledger.Reply(ctx, d.question, threeParts)
		require.ErrorIs(d, err, context.Canceled)
		pass(time.Second)
		require.Len(d, d.history, 3)
	})
}

func TestAFailedOrUncertainPartIsNeverSentAgainAndHoldsBackTheRest(t *testing.T) {
	for status, fault := range map[tool.Status]*message.Fault{
		tool.NeedsReview: badGateway,
		tool.Failed:      {Kind: message.Refused, Status: 403, Code: 160005},
	} {
		runDesk(t, func(d *desk) {
			d.script = []sendStep{{arrives: true}, {fault: fault}}
			first := d.reply(threeParts, status)
			require.Equal(d, fault.Error(), first.Reason)
			require.Len(d, first.MessageIDs, 1)

			d.ledger, first.Repeated = d.worker("second", nil), true
			require.Equal(d, first, d.reply(threeParts, status))
			_, err := d.try("something else")
			require.ErrorIs(d, err, tool.ReplyChanged)
			require.Equal(d, 2, d.sends)
		})
	}
}

func TestWhatNeverLeftIsWaitedOutAndSentOnce(t *testing.T) {
	runDesk(t, func(d *desk) {
		d.script = []sendStep{{arrives: true}, limited(3 * time.Second), {fault: &message.Fault{Kind: message.Unreached}}}
		require.Len(d, d.reply(threeParts, tool.Sent).MessageIDs, 3)
		require.Len(d, d.history, 3)
	})
}

func TestALimitPastTheDeadlineIsRetriableAndTheCallResumesThere(t *testing.T) {
	runDesk(t, func(d *desk) {
		d.script = []sendStep{limited(time.Hour), {arrives: true}, limited(time.Hour)}
		_, err := d.try("a text that never left, and so is free")
		require.ErrorIs(d, err, tool.RateLimited)
		_, err = d.try(threeParts)
		require.ErrorIs(d, err, tool.RateLimited)
		_, err = d.try("too late for another")
		require.ErrorIs(d, err, tool.ReplyChanged)

		d.reply(threeParts, tool.Sent)
		require.Equal(d, threeParts, d.history[0].Text+d.history[1].Text+d.history[2].Text)
	})
}

func TestACrashWhileSendingNeedsReview(t *testing.T) {
	runDesk(t, func(d *desk) {
		atCrash := d.store
		d.script = []sendStep{{fault: badGateway, during: func() { atCrash = d.store.Clone() }}}
		d.reply("hi", tool.NeedsReview)
		d.store = atCrash
		d.ledger = d.worker("second", nil)
		d.reply("hi", tool.NeedsReview)
		require.Equal(d, 1, d.sends)
	})
}

func TestACallThatWasHeldUpPastACleanupDoesNotAnswerAgain(t *testing.T) {
	runDesk(t, func(d *desk) {
		found := time.Now()
		d.reply("hi", tool.Sent)
		pass(3 * time.Minute)
		_, err := d.store.PruneReplies(d.Context(), d.question.Position, 1)
		require.NoError(d, err)
		_, err = d.ledger.ReplyAsOf(d.Context(), d.question, "hi", found)
		require.ErrorIs(d, err, tool.WorkerUnavailable)
		require.Equal(d, 1, d.sends)
	})
}

func TestAFreshClaimCountsThoughTheRollStillHasItsWorkerForDead(t *testing.T) {
	runDesk(t, func(d *desk) {
		thawed := d.ledger
		go func() { _, _ = thawed.Reply(d.Context(), d.question, "hi") }()
		pass(time.Millisecond)
		d.ledger = d.worker("second", func(string) bool { return false })
		d.reply("hi", tool.Sent)
		require.Equal(d, 1, d.sends)
	})
}
