package worker

import (
	"context"
	"crypto/sha3"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/wake"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/report"
)

const (
	recheckPeriod = time.Second
	// quietPeriod outlasts the pause after which a sender that is stuck fails again.
	quietPeriod = 3 * time.Second
	// readMemory is how long an unexplained failure of one read counts, if nobody needs that read again.
	readMemory = time.Minute
	// verifyRest is how many times as long as a search for damage took the store is then left alone.
	verifyRest = 50

	probeDocument = "probe"
	smallestProbe = 32 << 10 // about what the longest message takes
	largestProbe  = 8 << 20
)

// failure is the latest failure of one kind of work.
type failure struct {
	work        string
	err         error
	since, last time.Time
	// again repeats a read. A write cannot be repeated, so a probe stands in for it.
	again func(context.Context) error
	// held says that only the work itself can tell when it is mended.
	held bool
}

// troubles remembers which work fails on the store, and finds out when it would succeed again. It
// costs nothing while all is well.
type troubles struct {
	config Config
	noted  wake.Signal

	mu        sync.Mutex
	failures  map[string]*failure // by work, of which there is a fixed set
	probeSize int

	turn        chan struct{} // held while the fields below are used
	probeFailed bool
	nextVerify  time.Time
}

func newTroubles(config Config) *troubles {
	return &troubles{
		config: config, failures: map[string]*failure{}, probeSize: smallestProbe, turn: make(chan struct{}, 1),
	}
}

// note records a failure. The end of a term is none.
func (t *troubles) note(f failure) {
	if errors.Is(f.err, lease.ErrLost) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	f.last = t.config.Clock.Now()
	f.since = f.last
	if before, ok := t.failures[f.work]; ok {
		f.since = before.since
	}
	t.failures[f.work] = &f
	t.noted.Fire()
}

// mended forgets the failure of some work.
func (t *troubles) mended(work string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.failures, work)
}

// needRoom makes later probes as large as a write that has failed.
func (t *troubles) needRoom(size int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.probeSize = min(max(t.probeSize, size), largestProbe)
}

// all returns the failures in a fixed order.
func (t *troubles) all() (all []*failure) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, work := range slices.Sorted(maps.Keys(t.failures)) {
		all = append(all, t.failures[work])
	}
	return all
}

// worst returns the trouble that tells the operator most.
func (t *troubles) worst() report.Trouble {
	all := t.all()
	for _, condition := range []report.Condition{report.Damaged, report.NoRoom, report.ReadOnly, report.Unavailable} {
		for _, f := range all {
			if report.ConditionOf(f.err) == condition {
				return report.Trouble{Condition: condition, Cause: f.err.Error(), Since: f.since}
			}
		}
	}
	return report.Trouble{}
}

// follow rechecks failures for as long as there are any, and logs each change of the store's condition.
func (t *troubles) follow(ctx context.Context) {
	var logged report.Condition
	for ctx.Err() == nil {
		noted, now := t.noted.Next(), t.worst()
		switch now.Condition {
		case logged:
		case "":
			t.config.Logger.Info("the store works again")
		default:
			t.config.Logger.Error("the store fails", "condition", now.Condition, "error", now.Cause, "fix", now.Condition.Fix())
		}
		if logged = now.Condition; logged == "" {
			select {
			case <-noted:
			case <-ctx.Done():
			}
		} else if clock.Sleep(ctx, t.config.Clock, recheckPeriod) == nil {
			t.recheck(ctx)
		}
	}
}

// recheck forgets the failures whose cause is gone.
func (t *troubles) recheck(ctx context.Context) {
	all := t.all()
	if len(all) == 0 || wake.Take(ctx, t.turn) != nil {
		return
	}
	defer func() { <-t.turn }()
	// If the probe failed too, the fault was the whole store's, and ends when the probe passes. Otherwise
	// it is that work's own, and ends only once the work has stopped failing.
	storeWide := t.probeFailed
	writable := sync.OnceValue(func() bool { return t.probe(ctx) == nil })
	sound := sync.OnceValue(func() bool { return t.verify(ctx) })
	for _, f := range all {
		condition, quiet := report.ConditionOf(f.err), t.config.Clock.Now().Sub(f.last)
		var gone bool
		switch {
		case f.held:
		case f.again != nil:
			gone = condition == report.Unavailable && quiet >= readMemory || f.again(ctx) == nil
		case condition == report.Damaged: // a search can miss what the work meets, such as a bad index
			gone = quiet >= quietPeriod && sound()
		default:
			gone = writable() && (storeWide || quiet >= quietPeriod)
		}
		t.mu.Lock()
		if gone && t.failures[f.work] == f {
			delete(t.failures, f.work)
		}
		t.mu.Unlock()
	}
}

// fit returns nil if the store takes a write, and has none of the damage that cause speaks of.
func (t *troubles) fit(ctx context.Context, cause error) error {
	if err := wake.Take(ctx, t.turn); err != nil {
		return err
	}
	defer func() { <-t.turn }()
	if report.ConditionOf(cause) == report.Damaged && !t.verify(ctx) {
		return cause
	}
	return t.probe(ctx)
}

// probe writes a document and removes it.
func (t *troubles) probe(ctx context.Context) error {
	t.mu.Lock()
	size := t.probeSize
	t.mu.Unlock()
	// A hash cannot be compressed, and differs from what a probe that was cut short has left.
	fill := func(before []byte) ([]byte, error) { return sha3.SumSHAKE256(before, size), nil }
	err := t.config.Store.UpdateDocument(ctx, probeDocument, fill)
	if err == nil {
		remove := func([]byte) ([]byte, error) { return nil, nil }
		err = t.config.Store.UpdateDocument(context.WithoutCancel(ctx), probeDocument, remove)
	}
	if t.probeFailed = err != nil; err != nil {
		return fmt.Errorf("try a write: %w", err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.probeSize == size {
		t.probeSize = smallestProbe
	}
	return nil
}

// verify reports whether a search finds the store sound. A store that cannot be searched gets the benefit of the doubt.
func (t *troubles) verify(ctx context.Context) bool {
	verifier, ok := t.config.Store.(report.Verifier)
	began := t.config.Clock.Now()
	if !ok || began.Before(t.nextVerify) {
		return !ok
	}
	err := verifier.Verify(ctx)
	if err != nil {
		t.nextVerify = began.Add(verifyRest * t.config.Clock.Now().Sub(began))
	}
	return err == nil
}
