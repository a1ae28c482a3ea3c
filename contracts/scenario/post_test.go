package scenario

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
)

func (d *desk) tryPost(key, text string, files ...message.File) (tool.Receipt, error) {
	return d.ledger.Send(d.Context(), reply.Draft{Question: d.question, Kind: tool.Post, Key: key, Text: text, Files: files})
}

func (d *desk) post(key, text string, want tool.Status, files ...message.File) tool.Receipt {
	d.Helper()
	receipt, err := d.tryPost(key, text, files...)
	require.NoError(d, err)
	require.Equal(d, want, receipt.Status)
	return receipt
}

// forgetting lets things happen, and then restores the store as it was before.
func (d *desk) forgetting(meanwhile func()) {
	backup := d.store.Clone()
	meanwhile()
	d.store = backup
	d.ledger = d.worker("restored", nil)
}

func TestAPostIsKnownByItsKey(t *testing.T) {
	runDesk(t, func(d *desk) {
		first := d.post("a", "same", tool.Sent)
		require.False(d, first.Repeated)
		d.post("b", "same", tool.Sent)
		require.NotEqual(d, d.history[0].Nonce, d.history[1].Nonce)

		first.Repeated = true
		require.Equal(d, first, d.post("a", "same", tool.Sent))
		_, err := d.tryPost("a", "other")
		require.ErrorIs(d, err, tool.ReplyChanged)
		require.Equal(d, 2, d.sends)
	})
}

func TestAPostIsNeverTakenForTheAnswer(t *testing.T) {
	runDesk(t, func(d *desk) {
		d.post("a", "done", tool.Sent)
		require.Nil(d, d.history[0].Reference)
		d.ledger = d.worker("second", nil)
		answered, err := d.ledger.Recall().Answered(d.Context(), d.question)
		require.NoError(d, err)
		require.False(d, answered)
		require.False(d, d.reply("done", tool.Sent).Reconciled)
		require.Len(d, d.history, 2)
	})
}

func TestOnlyItsNonceSettlesAPostInDoubt(t *testing.T) {
	runDesk(t, func(d *desk) {
		d.script = []sendStep{{arrives: true, fault: badGateway}}
		d.post("a", "hi", tool.NeedsReview)
		d.post("a", "hi", tool.NeedsReview)
		d.ledger.Echo(d.Context(), d.history[0])
		require.True(d, d.post("a", "hi", tool.Sent).Reconciled)
		require.Equal(d, 1, d.sends)
	})
}

func TestARestoredBackupRepeatsNoPart(t *testing.T) {
	runDesk(t, func(d *desk) {
		d.post("known", "kept", tool.Sent)
		d.script = []sendStep{{arrives: true}, limited(time.Hour)}
		_, err := d.tryPost("begun", threeParts)
		require.ErrorContains(d, err, "1 of 3 parts went out")
		d.forgetting(func() {
			d.post("begun", threeParts, tool.Sent)
			d.post("new", "forgotten", tool.Sent)
		})
		sent := len(d.history)
		d.post("begun", threeParts, tool.NeedsReview)
		d.post("new", "forgotten", tool.NeedsReview)
		require.Len(d, d.history, sent)

		d.post("another", "kept", tool.Sent) // the store knows whose that text is
		_, err = reply.ReleaseEntry(d.Context(), d.store, reply.Ref{EventID: "e", Key: "new"})
		require.NoError(d, err)
		d.post("new", "forgotten", tool.Sent)
		require.Len(d, d.history, sent+2)
	})
}

func TestNoPostIsSentBlindWhereHistoryIsClosed(t *testing.T) {
	runDesk(t, func(d *desk) {
		d.forgetting(func() { d.post("a", "forgotten", tool.Sent) })
		d.closed = true
		_, err := d.tryPost("a", "forgotten")
		require.ErrorContains(d, err, "Read Message History")
		d.closed = false
		d.post("a", "forgotten", tool.NeedsReview)
		require.Equal(d, 1, d.sends)
	})
}

func TestAPostOnItsWayIsNotTakenForAForgottenOne(t *testing.T) {
	runDesk(t, func(d *desk) {
		d.ledger = d.worker("restarted", nil)
		first := make(chan error)
		go func() {
			_, err := d.tryPost("a", "same")
			first <- err
		}()
		pass(10 * time.Millisecond) // it is in Discord, and Discord has not answered yet
		d.post("b", "same", tool.Sent)
		require.NoError(d, <-first)
		require.Len(d, d.history, 2)
	})
}

func TestFilesGoWithTheLastPartAndAreKnownByTheirBytes(t *testing.T) {
	runDesk(t, func(d *desk) {
		file := message.File{Name: "a.txt", Data: []byte("one")}
		d.post("a", threeParts, tool.Sent, file)
		require.Equal(d, []int{0, 0, 1}, []int{d.history[0].Attachments, d.history[1].Attachments, d.history[2].Attachments})
		require.True(d, d.post("a", threeParts, tool.Sent, file).Repeated)
		for _, other := range []message.File{{Name: "a.txt", Data: []byte("two")}, {Name: "b.txt", Data: file.Data}} {
			_, err := d.tryPost("a", threeParts, other)
			require.ErrorIs(d, err, tool.ReplyChanged)
		}
	})
}

func TestAForgottenReplyWithoutFilesDoesNotPassForOneWithFiles(t *testing.T) {
	runDesk(t, func(d *desk) {
		d.forgetting(func() { d.reply("here", tool.Sent) })
		draft := reply.Draft{Question: d.question, Kind: tool.Reply, Text: "here", Files: []message.File{{Name: "a"}}}
		receipt, err := d.ledger.Send(d.Context(), draft)
		require.NoError(d, err)
		require.Contains(d, receipt.Reason, "was not sent")
		require.Equal(d, 1, d.sends)
	})
}

func TestLimitsStopNewKeysButNotRepeats(t *testing.T) {
	runDesk(t, func(d *desk) {
		notify := func(key string) error {
			draft := reply.Draft{Question: reply.Question{Channel: channelID}, Kind: tool.Notify, Key: key, Text: "hi"}
			_, err := d.ledger.Send(d.Context(), draft)
			return err
		}
		for i := range 50 {
			d.post(fmt.Sprint(i), "hi", tool.Sent)
		}
		_, err := d.tryPost("more", "hi")
		require.ErrorIs(d, err, tool.LimitReached)
		d.post("0", "hi", tool.Sent)
		d.reply("the reply is no post", tool.Sent)

		for i := range 60 {
			require.NoError(d, notify(fmt.Sprint(i)))
		}
		require.ErrorIs(d, notify("more"), tool.LimitReached)
		require.NoError(d, notify("0"))
		pass(time.Hour)
		require.NoError(d, notify("more"))
	})
}

// repliesOnly has the ports that a store needed before entries had keys, and drops the fields that came with them.
type repliesOnly struct{ reply.Store }

func (s repliesOnly) UpdateReply(ctx context.Context, eventID string, update func(*reply.Entry) error) error {
	return s.Store.UpdateReply(ctx, eventID, func(e *reply.Entry) error {
		err := update(e)
		for i := range e.Parts {
			e.Parts[i].Released = false
		}
		return err
	})
}

func TestAStoreWithoutKeysStillAnswersOnce(t *testing.T) {
	runDesk(t, func(d *desk) {
		store := repliesOnly{d.store}
		d.ledger = reply.NewLedger(reply.Config{Store: store, Sender: d, History: d, Bot: botID, Worker: "plain"})
		d.question.Message = message.IDBefore(time.Now().Add(time.Second))
		pass(2 * time.Second)
		_, err := d.tryPost("a", "hi")
		require.ErrorIs(d, err, tool.ScopeRejected)

		d.script = []sendStep{{arrives: true, fault: badGateway}}
		d.reply("hi", tool.NeedsReview)
		_, err = reply.Release(d.Context(), store, "e")
		require.NoError(d, err)
		require.True(d, d.reply("hi", tool.Sent).Reconciled, "history shows that the operator was wrong")
		require.Equal(d, 1, d.sends)
	})
}
