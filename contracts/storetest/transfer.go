package storetest

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/subscription"
	"github.com/earshot-mcp/earshot/core/transfer"
)

// Transfer checks a transfer.Store against the store's other ports.
func Transfer(t *testing.T, open func(*testing.T) Store) {
	transferImports(t, open)
	transferRefusals(t, open)
	transferExports(t, open)
}

func holding[S transfer.Store](t *testing.T, s S, all items) S {
	t.Helper()
	require.NoError(t, s.Import(t.Context(), stream(all, nil)))
	return s
}

func transferImports(t *testing.T, open func(*testing.T) Store) {
	t.Run("every field of every item comes back, set or zero", func(t *testing.T) {
		latest := -1
		for _, item := range Everything() {
			if kind, value := kindOf(item); kind > latest {
				if item.Reply != nil { // the other suite knows the rest
					value = reflect.ValueOf(fullEntry())
				}
				require.Empty(t, unset(value), "the suite does not know these fields of %s", value.Type())
				latest = kind
			}
		}
		holds(t, holding(t, open(t), Everything()), Everything())
	})
	t.Run("the other ports serve what was imported", func(t *testing.T) {
		ctx, all := t.Context(), Everything()
		s := holding(t, open(t), all)
		var seen items
		for _, item := range all[1:] {
			switch {
			case item.Identity != nil:
				seen = append(seen, transfer.Item{Identity: new(got(s.Claim(ctx, inbox.Identity{}))(t))})
			case item.Entry != nil && item.Entry.IsGap():
				seen = append(seen, transfer.Item{Entry: &page(t, s, item.Entry.Position-1, 1)[0]})
			case item.Entry != nil:
				seen = append(seen, transfer.Item{Entry: new(got(s.Find(ctx, item.Entry.ID))(t))})
			case item.Subscription != nil:
				seen = append(seen, transfer.Item{Subscription: new(got(s.Subscription(ctx, item.Subscription.ID))(t))})
			case item.GiveUp != nil:
				seen = append(seen, transfer.Item{GiveUp: &got(s.GiveUps(ctx, item.GiveUp.Position-1, 1))(t)[0]})
			case item.Mark != nil:
				seen = append(seen, transfer.Item{Mark: &transfer.Mark{Scope: item.Mark.Scope, Mark: got(s.Marks(ctx, item.Mark.Scope))(t)[0]}})
			case item.Reply != nil:
				seen = append(seen, transfer.Item{Reply: new(got(s.Reply(ctx, item.Reply.EventID))(t))})
			default:
				name := item.Document.Name
				seen = append(seen, transfer.Item{Document: &transfer.Document{Name: name, Content: got(s.Document(ctx, name))(t)}})
			}
		}
		assert.Equal(t, all[1:], seen)
		assert.Len(t, got(s.UnsettledReplies(ctx))(t), 1)
		assert.Equal(t, 1, got(s.PruneReplies(ctx, 10, 10))(t))
	})
	t.Run("floors and counters are right, and stay so as the log goes on", func(t *testing.T) {
		ctx, all := t.Context(), Everything()
		s, source := holding(t, open(t), all), all[2].Entry.Source
		want := event.Bounds{LogID: all[0].Log.ID, Floor: point(2), Head: event.Point{Position: 6}, AgeFloor: at(2), Events: 3}
		assert.Equal(t, want, got(s.Bounds(ctx))(t))
		assert.Equal(t, inbox.Usage{InSpan: 1, Held: 1, All: 2}, got(s.Usage(ctx, source, at(0), at(9)))(t))
		require.Error(t, put(ctx, s, entry(7, "other")))

		next := entry(7, "next")
		next.Source = "guest"
		require.NoError(t, put(ctx, s, next, entry(8, "")))
		require.NoError(t, s.Prune(ctx, point(4), at(4)))
		want.Floor, want.Head, want.AgeFloor = point(4), point(8), at(4)
		assert.Equal(t, want, got(s.Bounds(ctx))(t))
		assert.Equal(t, inbox.Usage{All: 2}, got(s.Usage(ctx, source, at(0), at(9)))(t))
		assert.Equal(t, inbox.Usage{InSpan: 2, Held: 2, All: 2}, got(s.Usage(ctx, "guest", at(0), at(9)))(t))
	})
	t.Run("an emptied log continues from its floor", func(t *testing.T) {
		s := holding(t, open(t), items{{Log: &transfer.Log{ID: 7, Floor: point(9)}}})
		assert.Equal(t, event.Bounds{LogID: 7, Floor: point(9), Head: point(9)}, got(s.Bounds(t.Context()))(t))
		assert.False(t, got(s.Empty(t.Context()))(t))
		assert.NoError(t, put(t.Context(), s, entry(10, "a")))
	})
	t.Run("more items than any batch holds are copied", func(t *testing.T) {
		const n = 2500
		all := items{{Log: &transfer.Log{ID: 7}}}
		for p := range event.Position(n) {
			e := entry(p+1, fmt.Sprint(p))
			e.Source = fmt.Sprint(p % 2)
			all = append(all, transfer.Item{Entry: &e})
		}
		for p := range event.Position(n) {
			all = append(all, transfer.Item{Reply: new(answer(fmt.Sprint(p), p+1, reply.Sent, reply.Failed))})
		}
		s := open(t)
		counts := got(transfer.Copy(t.Context(), holding(t, open(t), all), s, nil))(t)
		assert.Equal(t, transfer.Counts{Entries: n, Replies: n, All: 2*n + 1}, counts)
		assert.Equal(t, *all[2*n].Reply, got(s.Reply(t.Context(), fmt.Sprint(n-1)))(t))
		assert.Equal(t, inbox.Usage{InSpan: 5, Held: n / 2, All: n}, got(s.Usage(t.Context(), "1", at(0), at(10)))(t))
	})
}

func transferRefusals(t *testing.T, open func(*testing.T) Store) {
	for name, add := range additions {
		t.Run("a store is not empty after "+name, func(t *testing.T) {
			s := open(t)
			require.True(t, got(s.Empty(t.Context()))(t))
			require.NoError(t, add(t.Context(), s, 100))
			before := exported(t, s.Export(t.Context()))
			require.Len(t, before, 2)
			assert.False(t, got(s.Empty(t.Context()))(t))
			assert.ErrorIs(t, s.Import(t.Context(), stream(Everything(), nil)), transfer.ErrNotEmpty)
			holds(t, s, before)
		})
	}
	t.Run("a log that has had an entry is never empty again, unlike the rest", func(t *testing.T) {
		s := open(t)
		apply(t, s, subscription.Change{Save: subs{{ID: "a"}}})
		apply(t, s, subscription.Change{Delete: []string{"a"}})
		for _, content := range []string{"content", ""} {
			require.NoError(t, file(t.Context(), s, "a", content))
		}
		assert.True(t, got(s.Empty(t.Context()))(t))
		fill(t, s, "")
		require.NoError(t, s.Prune(t.Context(), point(1), time.Time{}))
		assert.ErrorIs(t, s.Import(t.Context(), stream(Everything(), nil)), transfer.ErrNotEmpty)
	})
	t.Run("an import that does not finish stores nothing, and can be repeated", func(t *testing.T) {
		s := open(t)
		before := exported(t, s.Export(t.Context()))
		assert.ErrorIs(t, s.Import(t.Context(), stream(nil, func() error { return errPlan })), errPlan)
		assert.ErrorIs(t, s.Import(t.Context(), stream(Everything()[:4], func() error { return errPlan })), errPlan)
		assert.ErrorIs(t, s.Import(t.Context(), stream(Everything(), func() error { return errPlan })), errPlan)
		assert.Error(t, s.Import(t.Context(), stream(slices.Delete(Everything(), 3, 4), nil)), "a hole in positions")
		twice := Everything()
		twice[5].Entry.ID = twice[4].Entry.ID
		assert.Error(t, s.Import(t.Context(), stream(twice, nil)), "an id twice")

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		assert.ErrorIs(t, s.Import(ctx, func(yield func(transfer.Item, error) bool) {
			for _, item := range Everything() {
				if item.Mark != nil {
					cancel()
				}
				if !yield(item, nil) {
					return
				}
			}
		}), context.Canceled)

		holds(t, s, before)
		assert.Zero(t, got(s.Bounds(t.Context()))(t).Events)
		assert.Zero(t, got(s.Usage(t.Context(), "guest", at(0), at(9)))(t))
		holds(t, holding(t, s, Everything()), Everything())
	})
	t.Run("of concurrent imports one succeeds", func(t *testing.T) {
		s := open(t)
		var succeeded atomic.Int32
		together(func(_, _ int) {
			if err := s.Import(t.Context(), stream(Everything(), nil)); err == nil {
				succeeded.Add(1)
			} else {
				assert.ErrorIs(t, err, transfer.ErrNotEmpty)
			}
		})
		assert.EqualValues(t, 1, succeeded.Load())
		holds(t, s, Everything())
	})
	t.Run("a cancelled context fails every call and changes nothing", func(t *testing.T) {
		s, ctx := open(t), cancelled(t)
		assert.ErrorIs(t, errorOf(s.Empty(ctx)), context.Canceled)
		assert.ErrorIs(t, s.Import(ctx, stream(Everything(), nil)), context.Canceled)
		var errs []error
		for _, err := range s.Export(ctx) {
			errs = append(errs, err)
		}
		require.Len(t, errs, 1)
		assert.ErrorIs(t, errs[0], context.Canceled)
		assert.True(t, got(s.Empty(t.Context()))(t))
	})
}

func transferExports(t *testing.T, open func(*testing.T) Store) {
	t.Run("a new store exports its log alone", func(t *testing.T) {
		s := open(t)
		holds(t, s, items{{Log: &transfer.Log{ID: got(s.Bounds(t.Context()))(t).LogID}}})
	})
	t.Run("writes go on during an export, which does not see them", func(t *testing.T) {
		s := holding(t, open(t), Everything())
		assert.ElementsMatch(t, Everything(), exported(t, func(yield func(transfer.Item, error) bool) {
			n := 100
			for item, err := range s.Export(t.Context()) {
				for name, err := range everyWrite(t.Context(), s, n) {
					require.NoError(t, err, name)
				}
				if n++; !yield(item, err) {
					return
				}
			}
		}))
	})
	t.Run("an export is one snapshot while the log grows and is pruned", func(t *testing.T) {
		s := open(t)
		appendPair(t, s)
		during(func() {
			together(func(_, _ int) { assert.NoError(t, s.Prune(t.Context(), appendPair(t, s), at(0))) })
		}, func() {
			all := exported(t, s.Export(t.Context()))
			require.Zero(t, all[len(all)-1].Entry.Position%2)
		})
	})
	t.Run("an export that is abandoned or scribbled on leaves the store as it was", func(t *testing.T) {
		s := holding(t, open(t), Everything())
		for left := range 2 * len(Everything()) { // more often than a store has connections
			left /= 2
			for item, err := range s.Export(t.Context()) {
				require.NoError(t, err)
				wipe(item)
				if left--; left < 0 {
					break
				}
			}
		}
		holds(t, s, Everything())
	})
}
