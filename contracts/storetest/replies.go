package storetest

import (
	"context"
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/reply"
)

// Replies checks a reply.Store.
func Replies(t *testing.T, open func(*testing.T) reply.Store) {
	replyReads(t, open)
	replyUpdates(t, open)
	replySettling(t, open)
}

// answer returns an entry with a part in each of the states, and no two fields alike.
func answer(id string, p event.Position, states ...reply.State) reply.Entry {
	e := reply.Entry{
		Question: reply.Question{EventID: id, Position: p, Channel: hugeID, Message: hugeID - 1},
		Text:     awkwardText, Created: at(1),
	}
	for i, state := range states {
		e.Parts = append(e.Parts, reply.Part{
			Text: fmt.Sprint(i, awkwardText), Nonce: fmt.Sprint("00", i, awkwardText), State: state,
			Worker: "worker" + awkwardText, Deadline: at(2), Message: hugeID - 2, Reconciled: true, Reason: "reason" + awkwardText,
		})
	}
	return e
}

func record(t *testing.T, s reply.Store, entries ...reply.Entry) {
	t.Helper()
	for _, entry := range entries {
		require.NoError(t, s.UpdateReply(t.Context(), entry.EventID, func(e *reply.Entry) error {
			*e = entry
			return nil
		}))
	}
}

func replyReads(t *testing.T, open func(*testing.T) reply.Store) {
	t.Run("an event without an entry is not found", func(t *testing.T) {
		s := open(t)
		record(t, s, answer("a", 1, reply.Sent))
		assert.ErrorIs(t, errorOf(s.Reply(t.Context(), "A")), reply.ErrNotFound)
	})
	t.Run("every field comes back exactly, set or zero", func(t *testing.T) {
		s := open(t)
		for _, want := range []reply.Entry{
			answer("a", 1<<40, reply.Sent, reply.Pending),
			{Question: reply.Question{EventID: "b"}, Parts: []reply.Part{{}}},
		} {
			record(t, s, want)
			assert.Equal(t, want, got(s.Reply(t.Context(), want.EventID))(t))
		}
	})
	t.Run("event ids are told apart by every byte", func(t *testing.T) {
		s := open(t)
		var want []reply.Entry
		for i, id := range lookalikes {
			want = append(want, answer(id, event.Position(i), reply.Sending))
		}
		record(t, s, want...)
		assert.Equal(t, want, got(s.UnsettledReplies(t.Context()))(t))
		for _, w := range want {
			assert.Equal(t, w, got(s.Reply(t.Context(), w.EventID))(t))
		}
	})
	t.Run("times are kept to the millisecond", func(t *testing.T) {
		s, given := open(t), answer("a", 1, reply.Sent)
		given.Created, given.Parts[0].Deadline = fine(1), fine(2)
		record(t, s, given)
		assert.Equal(t, answer("a", 1, reply.Sent), got(s.Reply(t.Context(), "a"))(t))
	})
	t.Run("callers share no memory with the ledger", func(t *testing.T) {
		s, given := open(t), answer("a", 1, reply.Sending)
		record(t, s, given)
		clear(given.Parts)
		clear(got(s.Reply(t.Context(), "a"))(t).Parts)
		clear(got(s.UnsettledReplies(t.Context()))(t)[0].Parts)
		assert.Equal(t, answer("a", 1, reply.Sending), got(s.Reply(t.Context(), "a"))(t))
	})
	t.Run("a cancelled context fails every call and changes nothing", func(t *testing.T) {
		s, ctx := open(t), cancelled(t)
		record(t, s, answer("a", 1, reply.Sent))
		for _, err := range []error{
			errorOf(s.Reply(ctx, "a")), errorOf(s.UnsettledReplies(ctx)), errorOf(s.PruneReplies(ctx, 1, 1)),
			s.UpdateReply(ctx, "a", func(e *reply.Entry) error { e.Parts = nil; return nil }),
		} {
			assert.ErrorIs(t, err, context.Canceled)
		}
		assert.NoError(t, errorOf(s.Reply(t.Context(), "a")))
	})
}

func replyUpdates(t *testing.T, open func(*testing.T) reply.Store) {
	t.Run("update is called once with the entry or the zero entry", func(t *testing.T) {
		s := open(t)
		record(t, s, answer("a", 1, reply.Sent))
		var seen []reply.Entry
		for _, id := range []string{"a", "b"} {
			require.NoError(t, s.UpdateReply(t.Context(), id, func(e *reply.Entry) error {
				seen = append(seen, *e)
				return nil
			}))
		}
		assert.Equal(t, []reply.Entry{answer("a", 1, reply.Sent), {}}, seen)
		assert.ErrorIs(t, errorOf(s.Reply(t.Context(), "b")), reply.ErrNotFound)
	})
	t.Run("whatever an update changes is saved", func(t *testing.T) {
		s, want := open(t), answer("a", 1, reply.Pending, reply.Pending)
		record(t, s, want)
		for _, change := range []func(*reply.Entry){
			func(e *reply.Entry) { e.Position++ },
			func(e *reply.Entry) { e.Text = "other" },
			func(e *reply.Entry) { e.Created = at(9) },
			func(e *reply.Entry) { e.Parts[1].State = reply.Sent },
			func(e *reply.Entry) { e.Parts = e.Parts[1:] },
		} {
			change(&want)
			require.NoError(t, s.UpdateReply(t.Context(), "a", func(e *reply.Entry) error { change(e); return nil }))
			assert.Equal(t, want, got(s.Reply(t.Context(), "a"))(t))
		}
	})
	t.Run("an entry left without parts is deleted", func(t *testing.T) {
		s := open(t)
		record(t, s, answer("a", 1, reply.Sending), answer("a", 1))
		assert.ErrorIs(t, errorOf(s.Reply(t.Context(), "a")), reply.ErrNotFound)
		assert.Empty(t, got(s.UnsettledReplies(t.Context()))(t))
	})
	t.Run("an update that fails or panics changes nothing", func(t *testing.T) {
		s := open(t)
		record(t, s, answer("a", 1, reply.Sent))
		assert.PanicsWithValue(t, errPlan, func() {
			_ = s.UpdateReply(t.Context(), "a", func(e *reply.Entry) error { clear(e.Parts); panic(errPlan) })
		})
		assert.ErrorIs(t, s.UpdateReply(t.Context(), "a", func(e *reply.Entry) error { clear(e.Parts); return errPlan }), errPlan)
		assert.Equal(t, answer("a", 1, reply.Sent), got(s.Reply(t.Context(), "a"))(t))
	})
	t.Run("concurrent updates lose nothing, from before the entry exists", func(t *testing.T) {
		s := open(t)
		together(func(_, round int) {
			id := fmt.Sprint(round)
			assert.NoError(t, s.UpdateReply(t.Context(), id, func(e *reply.Entry) error {
				runtime.Gosched()
				e.EventID, e.Parts = id, append(e.Parts, reply.Part{State: reply.Pending})
				return nil
			}))
		})
		for round := range rounds {
			assert.Len(t, got(s.Reply(t.Context(), fmt.Sprint(round)))(t).Parts, workers)
		}
	})
}

func replySettling(t *testing.T, open func(*testing.T) reply.Store) {
	unsettled := []reply.Entry{answer("z", 2, reply.Sent, reply.Uncertain), answer("y", 10, reply.Sending, reply.Pending)}
	filled := func(t *testing.T) reply.Store {
		s := open(t)
		record(t, s, unsettled[1], unsettled[0],
			answer("a", 1, reply.Sent, reply.Sent), answer("b", 3, reply.Failed), answer("c", 11, reply.Pending), answer("d", 12, reply.Sent))
		return s
	}
	t.Run("unsettled entries are listed whole and by position", func(t *testing.T) {
		assert.Equal(t, unsettled, got(filled(t).UnsettledReplies(t.Context()))(t))
	})
	t.Run("the list follows updates", func(t *testing.T) {
		s := filled(t)
		record(t, s, answer("z", 2, reply.Sent, reply.Sent), answer("c", 11, reply.Sending))
		assert.Equal(t, []reply.Entry{unsettled[1], answer("c", 11, reply.Sending)}, got(s.UnsettledReplies(t.Context()))(t))
	})
	t.Run("pruning removes at most limit settled entries through a position", func(t *testing.T) {
		s := filled(t)
		assert.Zero(t, got(s.PruneReplies(t.Context(), 11, 0))(t))
		for _, want := range []int{2, 1, 0} {
			assert.Equal(t, want, got(s.PruneReplies(t.Context(), 11, 2))(t))
		}
		for _, id := range []string{"a", "b", "c"} {
			assert.ErrorIs(t, errorOf(s.Reply(t.Context(), id)), reply.ErrNotFound)
		}
		assert.NoError(t, errorOf(s.Reply(t.Context(), "d")))
		assert.Equal(t, unsettled, got(s.UnsettledReplies(t.Context()))(t))
	})
	t.Run("a pruned entry leaves no parts behind", func(t *testing.T) {
		s := filled(t)
		assert.Equal(t, 1, got(s.PruneReplies(t.Context(), 1, 10))(t))
		record(t, s, answer("a", 20, reply.Pending))
		assert.Equal(t, answer("a", 20, reply.Pending), got(s.Reply(t.Context(), "a"))(t))
	})
}
