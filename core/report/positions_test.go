package report

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/earshot-mcp/earshot/core/event"
)

func members(s Positions) (all []event.Position) {
	for _, stretch := range s {
		for p := stretch[0]; p <= stretch[1]; p++ {
			all = append(all, p)
		}
	}
	return all
}

func TestPositionsAgreeWithAPlainSet(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	roll := func(n int) event.Position { return event.Position(dice.IntN(n)) }
	for range 2000 {
		var set Positions
		plain := map[event.Position]bool{}
		for range roll(15) {
			first := 1 + roll(50)
			added := Stretch{first, first + roll(4)}
			set.Add(added)
			for _, p := range members(Positions{added}) {
				plain[p] = true
			}
		}
		var log event.Bounds
		log.Floor.Position = roll(20)
		log.Head.Position = log.Floor.Position + roll(40)
		var want []event.Position
		for p := log.Floor.Position + 1; p <= log.Head.Position; p++ {
			if set.Has(p) != plain[p] {
				t.Fatalf("%v is wrong about %d", set, p)
			}
			if !plain[p] {
				want = append(want, p)
			}
		}
		n := dice.IntN(30)
		latest, more := set.Missing(log.Head.Position).Latest(n, log)
		if !slices.Equal(members(latest), want[max(0, len(want)-n):]) || more != (len(want) > n) {
			t.Fatalf("the last %d of %v are not %v with more=%t", n, want, latest, more)
		}
	}
}

func TestPositionsJoinWhatTouchesAndForgetTheOldest(t *testing.T) {
	var run, scattered Positions
	for p := event.Position(1); p <= 5000; p++ {
		run.Add(Stretch{p, p})
		scattered.Add(Stretch{2 * p, 2 * p})
	}
	if len(run) != 1 || len(scattered) != MaxStretches || scattered.Has(2) || !scattered.Has(10_000) {
		t.Fatalf("the sets have %d and %d stretches", len(run), len(scattered))
	}
}
