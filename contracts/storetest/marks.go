package storetest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/message"
)

type marks = []backfill.Mark

func mark(conversation, last message.ID) backfill.Mark {
	return backfill.Mark{Conversation: conversation, Last: last, Confirmed: at(1)}
}

// Marks checks a backfill.Store.
func Marks(t *testing.T, open func(*testing.T) backfill.Store) {
	t.Run("zero and the largest ids come back, and times to the millisecond", func(t *testing.T) {
		s := open(t)
		require.NoError(t, s.SaveMarks(t.Context(), "dm", marks{{}, {Conversation: hugeID, Last: hugeID - 1, Confirmed: fine(1)}}, nil))
		assert.ElementsMatch(t, marks{{}, mark(hugeID, hugeID-1)}, got(s.Marks(t.Context(), "dm"))(t))
	})
	t.Run("one save inserts, replaces and forgets, in its own scope alone", func(t *testing.T) {
		s, before := open(t), marks{mark(1, 10), mark(2, 20), mark(hugeID, 30)}
		require.NoError(t, s.SaveMarks(t.Context(), "dm", before, nil))
		require.NoError(t, s.SaveMarks(t.Context(), "guild", before, nil))
		require.NoError(t, s.SaveMarks(t.Context(), "dm", marks{mark(1, 5), mark(4, 40)}, []message.ID{hugeID, 99}))
		require.NoError(t, s.SaveMarks(t.Context(), "dm", nil, nil))
		assert.ElementsMatch(t, marks{mark(1, 5), mark(2, 20), mark(4, 40)}, got(s.Marks(t.Context(), "dm"))(t))
		assert.ElementsMatch(t, before, got(s.Marks(t.Context(), "guild"))(t))
		assert.Empty(t, got(s.Marks(t.Context(), "unknown"))(t))
	})
	t.Run("scopes are told apart by every byte", func(t *testing.T) {
		s := open(t)
		for i, scope := range lookalikes {
			require.NoError(t, s.SaveMarks(t.Context(), scope, marks{mark(1, message.ID(i)), mark(2, 0)}, nil))
			require.NoError(t, s.SaveMarks(t.Context(), scope, nil, []message.ID{2}))
		}
		for i, scope := range lookalikes {
			assert.Equal(t, marks{mark(1, message.ID(i))}, got(s.Marks(t.Context(), scope))(t))
		}
	})
	t.Run("a save is one step to concurrent readers", func(t *testing.T) {
		s := open(t)
		require.NoError(t, s.SaveMarks(t.Context(), "dm", marks{mark(0, 0)}, nil))
		during(func() {
			for id := range message.ID(workers * rounds) {
				assert.NoError(t, s.SaveMarks(t.Context(), "dm", marks{mark(id+1, 0)}, []message.ID{id}))
			}
		}, func() { require.Len(t, got(s.Marks(t.Context(), "dm"))(t), 1) })
	})
	t.Run("concurrent saves of different marks all last", func(t *testing.T) {
		s := open(t)
		together(func(worker, round int) {
			assert.NoError(t, s.SaveMarks(t.Context(), "dm", marks{mark(message.ID(worker*rounds+round), 1)}, nil))
		})
		assert.Len(t, got(s.Marks(t.Context(), "dm"))(t), workers*rounds)
	})
	t.Run("a cancelled context fails every call and changes nothing", func(t *testing.T) {
		s, ctx := open(t), cancelled(t)
		assert.ErrorIs(t, errorOf(s.Marks(ctx, "dm")), context.Canceled)
		assert.ErrorIs(t, s.SaveMarks(ctx, "dm", marks{mark(1, 1)}, nil), context.Canceled)
		assert.Empty(t, got(s.Marks(t.Context(), "dm"))(t))
	})
}
