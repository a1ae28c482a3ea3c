package report

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/document"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/internal/wake"
)

// How long an addition to the trail waits for others to share its commit.
const (
	failureDelay = 10 * time.Millisecond
	feedDelay    = 2 * time.Second
	webhookDelay = time.Minute // until then the subscription's own progress tells of the delivery
)

const saveTimeout = time.Second // a store that is away must not hold up a stop

// Tracker gathers a worker's additions to the [Trail], and saves them in batches. It is safe for concurrent use.
type Tracker struct {
	store  document.Store
	clock  clock.Clock
	logger *slog.Logger
	sooner wake.Signal // delay has been set or shortened

	mu              sync.Mutex
	waiting, saving Trail
	delay           time.Duration // before the next save; zero if nothing waits
}

// NewTracker returns a Tracker. A nil clock is the system's, and a nil logger is silent.
func NewTracker(store document.Store, c clock.Clock, logger *slog.Logger) *Tracker {
	if logger == nil {
		logger = slog.New(slog.DiscardHandler)
	}
	return &Tracker{store: store, clock: need.Clock(c), logger: logger}
}

// Handed notes that an agent got the event at a position. It does not block.
func (t *Tracker) Handed(way feed.Way, p event.Position) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiting.Taken.Add(Stretch{p, p})
	t.waiting.addWay(way, Stretch{p, p})
	if way == ByWebhook {
		t.saveWithin(webhookDelay)
	} else {
		t.saveWithin(feedDelay)
	}
}

// Failed notes that Discord refused a reply to the event at a position. It does not block.
func (t *Tracker) Failed(p event.Position) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiting.Failed.Add(Stretch{p, p})
	t.saveWithin(failureDelay)
}

// saveWithin needs the mutex held.
func (t *Tracker) saveWithin(delay time.Duration) {
	if t.delay == 0 || delay < t.delay {
		t.delay = delay
		t.sooner.Fire()
	}
}

// Unsaved returns what the store may still lack.
func (t *Tracker) Unsaved() *Trail {
	t.mu.Lock()
	defer t.mu.Unlock()
	var trail Trail
	trail.merge(t.saving)
	trail.merge(t.waiting)
	return &trail
}

// Run saves until ctx ends, and then what is left.
func (t *Tracker) Run(ctx context.Context) {
	for ctx.Err() == nil {
		t.mu.Lock()
		sooner, delay := t.sooner.Next(), t.delay
		t.mu.Unlock()
		if delay == 0 {
			select {
			case <-sooner:
			case <-ctx.Done():
			}
			continue
		}
		wake.Await(ctx, t.clock, delay, sooner)
		if ctx.Err() == nil && !wake.Fired(sooner) {
			t.save(ctx)
		}
	}
	t.save(context.WithoutCancel(ctx))
}

func (t *Tracker) save(ctx context.Context) {
	t.mu.Lock()
	batch, delay := t.waiting, t.delay
	t.saving, t.waiting, t.delay = batch, Trail{}, 0
	t.mu.Unlock()
	if delay == 0 {
		return
	}
	ctx, cancel := clock.WithTimeout(ctx, t.clock, saveTimeout)
	defer cancel()
	err := document.Update(ctx, t.store, trailName, func(stored *Trail) error {
		stored.merge(batch)
		return nil
	})
	if err != nil {
		t.logger.Debug("trail not stored", "error", err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.saving = Trail{}
	if err != nil {
		t.waiting.merge(batch)
		t.saveWithin(max(delay, feedDelay))
	}
}
