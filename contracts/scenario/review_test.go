package scenario

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
)

var forbidden = &message.Fault{Kind: message.Refused, Status: 403}

func (d *desk) release() reply.Verdict {
	verdict, err := reply.Release(d.Context(), d.store, d.question.EventID)
	assert.NoError(d, err)
	return verdict
}

func (d *desk) texts() (all string) {
	for _, m := range d.history {
		all += m.Text
	}
	return all
}

func TestAConfirmedPartIsNotSentAgainAndTheRestFollows(t *testing.T) {
	for _, restarted := range []bool{false, true} {
		runDesk(t, func(d *desk) {
			d.script = []sendStep{{arrives: true}, unanswered}
			d.reply(threeParts, tool.NeedsReview)
			d.history[1].Text = "as Discord rewrote it"
			verdict, err := reply.Confirm(d.Context(), d.store, "e")
			require.NoError(d, err)
			require.Equal(d, 1, verdict.Index)
			if restarted {
				d.ledger = d.worker("second", nil)
			}
			d.reply(threeParts, tool.Sent)
			require.Equal(d, 3, d.sends)
			require.Equal(d, "c", d.history[2].Text)
		})
	}
}

func TestAReleasedPartIsSentOnceAndSentPartsStay(t *testing.T) {
	for status, fault := range map[tool.Status]*message.Fault{tool.NeedsReview: badGateway, tool.Failed: forbidden} {
		runDesk(t, func(d *desk) {
			d.script = []sendStep{{arrives: true}, {fault: fault}}
			d.reply(threeParts, status)
			d.release()
			_, err := d.try("another text")
			require.ErrorIs(d, err, tool.ReplyChanged)
			require.Empty(d, d.reply(threeParts, tool.Sent).Reason)
			require.Equal(d, threeParts, d.texts())
		})
	}
}

func TestReleasingTheFirstPartFreesTheTextForOneMoreTry(t *testing.T) {
	runDesk(t, func(d *desk) {
		d.script = []sendStep{{fault: badGateway}, {fault: badGateway}}
		d.reply("one", tool.NeedsReview)
		d.release()
		d.reply("two", tool.NeedsReview)
		d.reply("two", tool.NeedsReview)
		d.release()
		d.reply("three", tool.Sent)
		require.Equal(d, 3, d.sends)
		require.Equal(d, "three", d.texts())
	})
}

func TestAMistakenReleaseSendsNothingTwice(t *testing.T) {
	for _, c := range []struct {
		script        []sendStep
		first, second string
	}{
		{[]sendStep{unanswered}, "hi", "hi"},
		{[]sendStep{unanswered}, "hi", "another text"},
		{[]sendStep{unanswered}, threeParts, threeParts},
		{[]sendStep{{arrives: true}, unanswered}, threeParts, threeParts},
	} {
		runDesk(t, func(d *desk) {
			d.script = c.script
			d.reply(c.first, tool.NeedsReview)
			d.release()
			require.True(d, d.reply(c.second, tool.Sent).Reconciled)
			require.Equal(d, c.first, d.texts())
		})
	}
}

func TestNobodyOvertakesAnAttemptThatWasReleasedOnItsWay(t *testing.T) {
	for _, fault := range []*message.Fault{nil, badGateway} {
		runDesk(t, func(d *desk) {
			other := d.worker("other", func(string) bool { return true })
			watcher := make(chan error, 1)
			d.script = []sendStep{{arrives: true, fault: fault, during: func() {
				onItsWay := d.history
				d.history = nil
				go func() {
					_, err := other.Reply(d.Context(), d.question, "hi")
					watcher <- err
				}()
				time.Sleep(time.Second)
				assert.Equal(d, reply.Sending, d.release().Was.State)
				assert.ErrorIs(d, <-watcher, tool.DiscordUnavailable)
				for _, ledger := range []*reply.Ledger{d.ledger, other} {
					_, err := ledger.Reply(d.Context(), d.question, "another text")
					assert.ErrorIs(d, err, tool.DiscordUnavailable)
				}
				d.history = onItsWay
			}}}
			_, err := d.try("hi")
			require.Equal(d, fault != nil, err != nil, err)
			d.reply("hi", tool.Sent)
			require.Equal(d, 1, d.sends)
		})
	}
}

func TestAPartReleasedFromASilentWorkerIsTriedOnceThatIsGoneOrOutOfTime(t *testing.T) {
	for _, alive := range []bool{false, true} {
		runDesk(t, func(d *desk) {
			frozen := d.store
			d.script = []sendStep{{fault: badGateway, during: func() { frozen = d.store.Clone() }}}
			d.reply("hi", tool.NeedsReview)
			d.store = frozen
			d.ledger = d.worker("second", func(string) bool { return alive })
			d.release()
			if alive {
				_, err := d.try("hi")
				require.ErrorIs(d, err, tool.DiscordUnavailable)
				pass(20 * time.Second)
			}
			d.reply("hi", tool.Sent)
			require.Equal(d, "hi", d.texts())
		})
	}
}

func TestReviewRefusesWhatIsNotInDoubt(t *testing.T) {
	runDesk(t, func(d *desk) {
		_, err := reply.Release(d.Context(), d.store, "e")
		require.ErrorIs(d, err, reply.ErrNotFound)

		d.script = []sendStep{{fault: forbidden}}
		d.reply("hi", tool.Failed)
		_, err = reply.Confirm(d.Context(), d.store, "e")
		require.ErrorIs(d, err, reply.ErrNothingToReview)

		d.release()
		d.reply("hi", tool.Sent)
		_, err = reply.Release(d.Context(), d.store, "e")
		require.ErrorIs(d, err, reply.ErrNothingToReview)
	})
}
