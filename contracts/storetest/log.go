package storetest

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/event"
)

// Log checks an event.Store.
func Log(t *testing.T, open func(*testing.T) event.Store) {
	logAppends(t, open)
	logReads(t, open)
	logPrunes(t, open)
	logConcurrency(t, open)
}

// point gives each position a check of its own.
func point(p event.Position) event.Point { return event.Point{Position: p, Check: -7 * int64(p)} }

// entry returns an event at a position, or a gap if id is empty.
func entry(p event.Position, id string) event.Entry {
	e := event.Entry{Point: point(p), Event: event.Event{ID: id, Name: "note", Time: at(int(p))}, Recorded: at(1000)}
	if !e.IsGap() {
		e.Data = fmt.Appendf(nil, `{"n":%d}`, p)
	}
	return e
}

func put(ctx context.Context, s event.Store, entries ...event.Entry) error {
	return s.Append(ctx, nil, func(event.Bounds, map[string]bool) []event.Entry { return entries })
}

// fill appends an entry for each id to an empty log.
func fill(t *testing.T, s event.Store, ids ...string) (entries []event.Entry) {
	t.Helper()
	for i, id := range ids {
		entries = append(entries, entry(event.Position(i+1), id))
	}
	require.NoError(t, put(t.Context(), s, entries...))
	return entries
}

func page(t *testing.T, s event.Store, after event.Position, limit int) []event.Entry {
	t.Helper()
	_, entries, err := s.Read(t.Context(), after, limit)
	require.NoError(t, err)
	return entries
}

// heldAmong returns the ids that the store reports as held.
func heldAmong(t *testing.T, s event.Store, ids ...string) (found []string) {
	t.Helper()
	require.NoError(t, s.Append(t.Context(), ids, func(_ event.Bounds, held map[string]bool) []event.Entry {
		for id, is := range held {
			if is {
				found = append(found, id)
			}
		}
		return nil
	}))
	return found
}

func logAppends(t *testing.T, open func(*testing.T) event.Store) {
	t.Run("a new log is empty and has an id of its own", func(t *testing.T) {
		bounds := got(open(t).Bounds(t.Context()))(t)
		assert.Equal(t, event.Bounds{LogID: bounds.LogID}, bounds)
		assert.NotEqual(t, bounds.LogID, got(open(t).Bounds(t.Context()))(t).LogID)
	})
	t.Run("bounds give the head and count events but not gaps", func(t *testing.T) {
		s := open(t)
		id := got(s.Bounds(t.Context()))(t).LogID
		fill(t, s, "a", "", "b", "")
		assert.Equal(t, event.Bounds{LogID: id, Head: point(4), Events: 2}, got(s.Bounds(t.Context()))(t))
	})
	t.Run("plan is called once with the bounds and may return nothing", func(t *testing.T) {
		s := open(t)
		fill(t, s, "a", "", "b")
		require.NoError(t, s.Prune(t.Context(), point(1), at(1)))
		var seen []event.Bounds
		require.NoError(t, s.Append(t.Context(), nil, func(bounds event.Bounds, _ map[string]bool) []event.Entry {
			seen = append(seen, bounds)
			return nil
		}))
		assert.Equal(t, []event.Bounds{got(s.Bounds(t.Context()))(t)}, seen)
	})
	t.Run("plan learns exactly which of the ids are held", func(t *testing.T) {
		s := open(t)
		fill(t, s, "a", "", "b", `👍'"%`)
		assert.ElementsMatch(t, []string{"a", `👍'"%`}, heldAmong(t, s, "a", "a", "B", "b ", "", "z", `👍'"%`))
	})
	t.Run("a large batch is stored and recognised", func(t *testing.T) {
		s, ids := open(t), make([]string, 300)
		for i := range ids {
			ids[i] = fmt.Sprint("e", i)
		}
		want := fill(t, s, ids...)
		assert.Equal(t, want, page(t, s, 0, math.MaxInt32))
		assert.ElementsMatch(t, ids, heldAmong(t, s, ids...))
	})
	for name, bad := range map[string]event.Entry{
		"a held id":           entry(4, "a"),
		"an id twice":         entry(4, "b"),
		"a position in use":   entry(1, "c"),
		"a hole in positions": entry(5, "c"),
	} {
		t.Run("nothing is stored of a batch with "+name, func(t *testing.T) {
			s := open(t)
			want := fill(t, s, "a")
			before := got(s.Bounds(t.Context()))(t)
			require.Error(t, put(t.Context(), s, entry(2, "b"), entry(3, ""), bad))
			assert.Equal(t, want, page(t, s, 0, 10))
			assert.Equal(t, before, got(s.Bounds(t.Context()))(t))
			assert.NoError(t, put(t.Context(), s, entry(2, "b")))
		})
	}
	t.Run("a plan that panics leaves the log usable", func(t *testing.T) {
		s := open(t)
		assert.PanicsWithValue(t, errPlan, func() {
			_ = s.Append(t.Context(), nil, func(event.Bounds, map[string]bool) []event.Entry { panic(errPlan) })
		})
		assert.Equal(t, fill(t, s, "a"), page(t, s, 0, 10))
	})
	t.Run("an append that is cancelled midway reports what it did", func(t *testing.T) {
		s := open(t)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		err := s.Append(ctx, nil, func(event.Bounds, map[string]bool) []event.Entry {
			cancel()
			return []event.Entry{entry(1, "a")}
		})
		assert.Equal(t, err == nil, len(heldAmong(t, s, "a")) == 1)
	})
	t.Run("a cancelled context fails every call and changes nothing", func(t *testing.T) {
		s, ctx := open(t), cancelled(t)
		want := fill(t, s, "a")
		_, _, readErr := s.Read(ctx, 0, 1)
		for _, err := range []error{
			readErr, errorOf(s.Bounds(ctx)), errorOf(s.Find(ctx, "a")), put(ctx, s, entry(2, "b")), s.Prune(ctx, point(1), at(1)),
		} {
			assert.ErrorIs(t, err, context.Canceled)
		}
		assert.Equal(t, want, page(t, s, 0, 10))
	})
}

func logReads(t *testing.T, open func(*testing.T) event.Store) {
	t.Run("read returns the first entries after a position", func(t *testing.T) {
		s := open(t)
		all := fill(t, s, "d", "", "b", "a")
		assert.Equal(t, all, page(t, s, 0, 10))
		assert.Equal(t, all[1:3], page(t, s, 1, 2))
		assert.Empty(t, page(t, s, 0, 0))
		assert.Empty(t, page(t, s, 4, 10))
		assert.Empty(t, page(t, s, math.MaxInt64, 10))
	})
	t.Run("find returns an event and never a gap", func(t *testing.T) {
		s := open(t)
		all := fill(t, s, "a", "", "b")
		assert.Equal(t, all[2], got(s.Find(t.Context(), "b"))(t))
		for _, id := range []string{"", "A", "c", "%", awkwardText} {
			assert.ErrorIs(t, errorOf(s.Find(t.Context(), id)), event.ErrNotFound)
		}
	})
	t.Run("ids are told apart by every byte", func(t *testing.T) {
		s := open(t)
		for _, want := range fill(t, s, lookalikes...) {
			assert.Equal(t, want, got(s.Find(t.Context(), want.ID))(t))
		}
		assert.ElementsMatch(t, lookalikes, heldAmong(t, s, lookalikes...))
	})
	t.Run("text, data and checks come back exactly", func(t *testing.T) {
		s, want := open(t), []event.Entry{entry(1, "007"), entry(2, awkwardText), entry(3, "large")}
		want[0].Check, want[0].Data, want[0].Source = math.MinInt64, []byte(`{ "b":1.0, "a":"\u0000", "b":2 }`), "1e3"
		want[1].Check, want[1].Data, want[1].Name = math.MaxInt64, []byte(`{"text":"`+awkwardText+`"}`), "name"+awkwardText
		want[2].Data, want[2].Source = []byte(`{"text":"`+strings.Repeat("x", 256<<10)+`"}`), "source"+awkwardText
		require.NoError(t, put(t.Context(), s, want...))
		assert.Equal(t, want, page(t, s, 0, 10))
	})
	t.Run("times are kept to the millisecond and zero stays zero", func(t *testing.T) {
		s, given := open(t), []event.Entry{entry(1, "a"), entry(2, "b")}
		given[0].Time, given[0].Recorded = fine(1), fine(2)
		given[1].Time, given[1].Recorded = time.Unix(0, 0).UTC(), time.Time{}
		require.NoError(t, put(t.Context(), s, given...))
		given[0].Time, given[0].Recorded = at(1), at(2)
		assert.Equal(t, given, page(t, s, 0, 10))
	})
	t.Run("callers share no memory with the log", func(t *testing.T) {
		s := open(t)
		clear(fill(t, s, "a")[0].Data)
		clear(page(t, s, 0, 1)[0].Data)
		clear(got(s.Find(t.Context(), "a"))(t).Data)
		assert.Equal(t, []event.Entry{entry(1, "a")}, page(t, s, 0, 1))
	})
}

func logPrunes(t *testing.T, open func(*testing.T) event.Store) {
	t.Run("prune removes entries through the floor and stores both floors", func(t *testing.T) {
		s := open(t)
		all := fill(t, s, "a", "", "b", "", "c")
		require.NoError(t, s.Prune(t.Context(), point(3), fine(3)))
		bounds := got(s.Bounds(t.Context()))(t)
		assert.Equal(t, event.Bounds{LogID: bounds.LogID, Floor: point(3), Head: point(5), AgeFloor: at(3), Events: 1}, bounds)
		floor, entries, err := s.Read(t.Context(), 0, 2)
		require.NoError(t, err)
		assert.Equal(t, point(3), floor)
		assert.Equal(t, all[3:], entries)
	})
	t.Run("a pruned id is forgotten", func(t *testing.T) {
		s := open(t)
		fill(t, s, "a", "b")
		require.NoError(t, s.Prune(t.Context(), point(1), at(1)))
		assert.ErrorIs(t, errorOf(s.Find(t.Context(), "a")), event.ErrNotFound)
		assert.Equal(t, []string{"b"}, heldAmong(t, s, "a", "b"))
		assert.NoError(t, put(t.Context(), s, entry(3, "a")))
	})
	t.Run("an emptied log has its head at the floor and continues from there", func(t *testing.T) {
		s := open(t)
		fill(t, s, "", "a")
		require.NoError(t, s.Prune(t.Context(), point(2), time.Time{}))
		bounds := got(s.Bounds(t.Context()))(t)
		assert.Equal(t, event.Bounds{LogID: bounds.LogID, Floor: point(2), Head: point(2)}, bounds)
		floor, entries, err := s.Read(t.Context(), 2, 1)
		require.NoError(t, err)
		assert.Equal(t, point(2), floor)
		assert.Empty(t, entries)
		require.NoError(t, put(t.Context(), s, entry(3, "b")))
		assert.Equal(t, []event.Entry{entry(3, "b")}, page(t, s, 0, 10))
	})
	t.Run("each floor moves on its own and never back", func(t *testing.T) {
		s := open(t)
		fill(t, s, "a", "b", "c", "d")
		for _, step := range []struct {
			floor, wantFloor event.Point
			age, wantAge     time.Time
		}{
			{point(2), point(2), at(20), at(20)},
			{point(1), point(2), at(30), at(30)},
			{point(3), point(3), at(10), at(30)},
			{event.Point{Position: 3, Check: 1}, point(3), time.Time{}, at(30)},
		} {
			require.NoError(t, s.Prune(t.Context(), step.floor, step.age))
			bounds := got(s.Bounds(t.Context()))(t)
			assert.Equal(t, step.wantFloor, bounds.Floor)
			assert.Equal(t, step.wantAge, bounds.AgeFloor)
		}
	})
}
