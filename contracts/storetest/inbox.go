package storetest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
)

// InboxStore is an inbox.Store with the log whose events it counts.
type InboxStore interface {
	inbox.Store
	event.Store
}

// Inbox checks an inbox.Store.
func Inbox(t *testing.T, open func(*testing.T) InboxStore) {
	first := inbox.Identity{Bot: hugeID, Owner: "owner" + awkwardText}
	t.Run("the first claim stands", func(t *testing.T) {
		s := open(t)
		assert.Equal(t, first, got(s.Claim(t.Context(), first))(t))
		assert.Equal(t, first, got(s.Claim(t.Context(), inbox.Identity{Bot: 1, Owner: "other"}))(t))
	})
	t.Run("concurrent claims agree on one winner", func(t *testing.T) {
		s := open(t)
		var told [workers][rounds]inbox.Identity
		together(func(worker, round int) {
			var err error
			told[worker][round], err = s.Claim(t.Context(), inbox.Identity{Bot: message.ID(worker + 1), Owner: fmt.Sprint(worker)})
			assert.NoError(t, err)
		})
		winner := got(s.Claim(t.Context(), first))(t)
		for _, identities := range told {
			assert.Equal(t, winner, identities[0])
		}
	})
	t.Run("a cancelled context fails every call and changes nothing", func(t *testing.T) {
		s, ctx := open(t), cancelled(t)
		assert.ErrorIs(t, errorOf(s.Claim(ctx, inbox.Identity{Bot: 1})), context.Canceled)
		assert.ErrorIs(t, errorOf(s.Usage(ctx, "guest", at(0), at(1))), context.Canceled)
		assert.Equal(t, first, got(s.Claim(t.Context(), first))(t))
	})
	inboxUsage(t, open)
}

func inboxUsage(t *testing.T, open func(*testing.T) InboxStore) {
	from := func(p event.Position, source string) event.Entry {
		e := entry(p, fmt.Sprint(p))
		e.Source = source
		return e
	}
	filled := func(t *testing.T) InboxStore {
		s := open(t)
		require.NoError(t, put(t.Context(), s, from(1, "a"), from(2, "b"), from(3, "a"), from(4, ""), entry(5, ""), from(6, "a")))
		return s
	}
	usage := func(t *testing.T, s InboxStore, source string) inbox.Usage {
		return got(s.Usage(t.Context(), source, time.Time{}, at(100)))(t)
	}
	t.Run("usage counts the events that have a source", func(t *testing.T) {
		s := filled(t)
		assert.Equal(t, inbox.Usage{InSpan: 3, Held: 3, All: 4}, usage(t, s, "a"))
		assert.Equal(t, inbox.Usage{All: 4}, usage(t, s, "unknown"))
		assert.Equal(t, inbox.Usage{All: 4}, usage(t, s, ""))
		assert.Zero(t, usage(t, open(t), "a"))
	})
	t.Run("sources are told apart by every byte", func(t *testing.T) {
		s := open(t)
		for i, source := range lookalikes {
			require.NoError(t, put(t.Context(), s, from(event.Position(i+1), source)))
		}
		for _, source := range lookalikes {
			assert.Equal(t, inbox.Usage{InSpan: 1, Held: 1, All: len(lookalikes)}, usage(t, s, source))
		}
	})
	t.Run("the span excludes after and includes until", func(t *testing.T) {
		s := filled(t)
		for span, want := range map[[2]int]int{{0, 1}: 1, {1, 2}: 0, {1, 6}: 2, {3, 3}: 0, {6, 9}: 0} {
			assert.Equal(t, want, got(s.Usage(t.Context(), "a", at(span[0]), at(span[1])))(t).InSpan, span)
		}
	})
	t.Run("pruned events stop counting", func(t *testing.T) {
		s := filled(t)
		require.NoError(t, s.Prune(t.Context(), point(2), at(2)))
		assert.Equal(t, inbox.Usage{InSpan: 2, Held: 2, All: 2}, usage(t, s, "a"))
		assert.Equal(t, inbox.Usage{All: 2}, usage(t, s, "b"))
		require.NoError(t, s.Prune(t.Context(), point(6), at(6)))
		require.NoError(t, put(t.Context(), s, from(7, "b")))
		assert.Equal(t, inbox.Usage{InSpan: 1, Held: 1, All: 1}, usage(t, s, "b"))
	})
	t.Run("a failed append counts nothing", func(t *testing.T) {
		s := filled(t)
		require.Error(t, put(t.Context(), s, from(7, "b"), entry(8, "1")))
		assert.Equal(t, inbox.Usage{InSpan: 1, Held: 1, All: 4}, usage(t, s, "b"))
	})
}
