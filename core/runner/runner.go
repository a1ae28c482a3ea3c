package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/wake"
	"github.com/earshot-mcp/earshot/core/message"
)

const maxTurns = 4 // that run at once

type runner struct {
	Config
	ctx     context.Context
	end     context.CancelCauseFunc
	started time.Time
	tasks   sync.WaitGroup
	changed wake.Signal // a turn or a sender has ended
	lacking sync.Map    // what doWithout has logged

	// mu guards what follows, the lanes and their turns. Commits are made under it, so memory and journal agree.
	mu      sync.Mutex
	lanes   map[message.ID]*lane // those that have something to do
	taken   int64                // the position of the last item that intake has seen
	running int
	broken  bool // a commit has failed, so memory may be ahead of the journal
}

// Run answers the journal's events until ctx ends, the journal fails or the server locks it out. It returns the cause,
// once every turn has ended.
func Run(ctx context.Context, config Config) error {
	config, err := config.complete()
	if err != nil {
		return err
	}
	r := &runner{Config: config, started: config.Clock.Now(), lanes: map[message.ID]*lane{}}
	r.ctx, r.end = context.WithCancelCause(ctx)
	if r.Chat {
		r.tasks.Go(r.sweep)
	}
	for r.ctx.Err() == nil {
		changed := r.changed.Next()
		r.await(changed, r.step())
	}
	r.tasks.Wait()
	return context.Cause(r.ctx)
}

// step takes in all that is new before it starts a turn, so that a /stop in the journal comes first. It returns when to
// look again, which is zero if only news can give it work.
func (r *runner) step() (next time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intake()

	var ready []*lane
	now := r.Clock.Now()
	for channel, l := range r.lanes {
		switch {
		case l.turn != nil || len(l.outgoing) > 0:
		case len(l.queue) == 0:
			delete(r.lanes, channel)
		case !l.due().After(now):
			ready = append(ready, l)
		case next.IsZero() || l.due().Before(next):
			next = l.due()
		}
	}
	slices.SortFunc(ready, func(a, b *lane) int { return cmp.Compare(a.queue[0].position, b.queue[0].position) })
	for _, l := range ready {
		if r.running < maxTurns && r.ctx.Err() == nil {
			l.startTurn()
		}
	}
	return next
}

func (r *runner) await(changed <-chan struct{}, until time.Time) {
	var passed <-chan struct{}
	if !until.IsZero() {
		var stop func() bool
		passed, stop = clock.After(r.Clock, until.Sub(r.Clock.Now()))
		defer stop()
	}
	select {
	case <-r.Journal.Grown():
	case <-changed:
	case <-passed:
	case <-r.ctx.Done():
	}
}

// commit reports whether the change is stored. If not, the runner is ending.
func (r *runner) commit(change Change) bool {
	if r.broken {
		return false
	}
	if err := r.Journal.Commit(change); err != nil {
		r.broken = true
		r.end(fmt.Errorf("store the state of the events: %w", err))
	}
	return !r.broken
}

func (r *runner) unreadable(err error) {
	r.end(fmt.Errorf("read the stored events: %w", err))
}
