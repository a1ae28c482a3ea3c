package report

import (
	"slices"
	"sort"

	"github.com/earshot-mcp/earshot/core/event"
)

// MaxStretches is how many unbroken stretches a set of Positions remembers. It forgets the oldest.
const MaxStretches = 1024

// Stretch is the first and the last of consecutive positions.
type Stretch [2]event.Position

// Positions is a set of places in the log, as ascending stretches that do not touch.
type Positions []Stretch

// from returns the index of the first stretch that reaches p.
func (s Positions) from(p event.Position) int {
	return sort.Search(len(s), func(i int) bool { return s[i][1] >= p })
}

// Has reports whether p is in the set.
func (s Positions) Has(p event.Position) bool {
	i := s.from(p)
	return i < len(s) && s[i][0] <= p
}

// Add puts stretches into the set.
func (s *Positions) Add(stretches ...Stretch) {
	set := *s
	for _, added := range stretches {
		first := set.from(added[0] - 1)
		end := first
		for ; end < len(set) && set[end][0] <= added[1]+1; end++ {
			added = Stretch{min(added[0], set[end][0]), max(added[1], set[end][1])}
		}
		set = slices.Replace(set, first, end, added)
	}
	*s = set[max(0, len(set)-MaxStretches):]
}

// Missing returns the positions from 1 to head that are not in the set.
func (s Positions) Missing(head event.Position) (missing Positions) {
	next := event.Position(1)
	for _, held := range s {
		if last := min(held[0]-1, head); next <= last {
			missing = append(missing, Stretch{next, last})
		}
		next = held[1] + 1
	}
	if next <= head {
		missing = append(missing, Stretch{next, head})
	}
	return missing
}

// Latest returns the last n positions of the set that a log still holds, and whether it holds more.
func (s Positions) Latest(n int, log event.Bounds) (latest Positions, more bool) {
	left := event.Position(n)
	for i := len(s) - 1; i >= 0 && !more; i-- {
		first, last := max(s[i][0], log.Floor.Position+1), min(s[i][1], log.Head.Position)
		if more = last-first+1 > left; more {
			first = last - left + 1
		}
		if first <= last {
			latest = append(latest, Stretch{first, last})
			left -= last - first + 1
		}
	}
	slices.Reverse(latest)
	return latest, more
}
