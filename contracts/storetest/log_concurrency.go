package storetest

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/event"
)

// appendPair appends two events at the head, and returns the place of the first.
func appendPair(t *testing.T, s event.Store) (first event.Point) {
	assert.NoError(t, s.Append(t.Context(), nil, func(bounds event.Bounds, _ map[string]bool) []event.Entry {
		p := bounds.Head.Position + 1
		first = point(p)
		return []event.Entry{entry(p, fmt.Sprint(p)), entry(p+1, fmt.Sprint(p+1))}
	}))
	return first
}

func logConcurrency(t *testing.T, open func(*testing.T) event.Store) {
	t.Run("plans run one at a time, so a contested id is stored once", func(t *testing.T) {
		s := open(t)
		var running atomic.Int32
		together(func(_, round int) {
			id := fmt.Sprint(round)
			assert.NoError(t, s.Append(t.Context(), []string{id}, func(bounds event.Bounds, held map[string]bool) []event.Entry {
				assert.EqualValues(t, 1, running.Add(1))
				defer running.Add(-1)
				runtime.Gosched()
				if held[id] {
					return nil
				}
				return []event.Entry{entry(bounds.Head.Position+1, id)}
			}))
		})
		assert.Len(t, page(t, s, 0, workers*rounds), rounds)
	})
	t.Run("batches become visible whole and in order", func(t *testing.T) {
		s := open(t)
		var seen event.Position
		follow := func() {
			for _, e := range page(t, s, seen, 2*workers*rounds) {
				seen++
				require.Equal(t, point(seen), e.Point)
			}
			require.Zero(t, seen%2)
		}
		during(func() { together(func(_, _ int) { appendPair(t, s) }) }, follow)
		follow()
		assert.EqualValues(t, 2*workers*rounds, seen)
	})
	t.Run("reads and bounds each see one snapshot while the log is pruned", func(t *testing.T) {
		s := open(t)
		appendPair(t, s)
		during(func() {
			together(func(_, _ int) { assert.NoError(t, s.Prune(t.Context(), appendPair(t, s), at(0))) })
		}, func() {
			floor, entries, err := s.Read(t.Context(), 0, 1)
			require.NoError(t, err)
			require.Len(t, entries, 1)
			require.Equal(t, floor.Position+1, entries[0].Position)
			bounds := got(s.Bounds(t.Context()))(t)
			require.EqualValues(t, bounds.Head.Position-bounds.Floor.Position, bounds.Events)
		})
	})
}
