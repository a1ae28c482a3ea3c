package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/report"
)

// ErrNearlyFull is never returned. The worker logs it, by way of Config.Explain, before its store is full.
var ErrNearlyFull = errors.New("the worker stops when the store is full")

// reminderPeriod is how long a warning of a store that gets no fuller is not repeated.
const reminderPeriod = time.Hour

// gauge is a log's store that warns as it fills. It counts within each commit, so it costs no read and
// no burst can outrun it.
type gauge struct {
	event.Store
	config Config

	mu     sync.Mutex
	warned time.Time
	tenths int // of the capacity, at that warning
}

func (g *gauge) Bounds(ctx context.Context) (event.Bounds, error) {
	bounds, err := g.Store.Bounds(ctx)
	if err == nil {
		g.note(bounds.Events)
	}
	return bounds, err
}

func (g *gauge) Append(ctx context.Context, ids []string, plan func(event.Bounds, map[string]bool) []event.Entry) error {
	var events int
	err := g.Store.Append(ctx, ids, func(bounds event.Bounds, held map[string]bool) []event.Entry {
		entries := plan(bounds, held)
		events = bounds.Events
		for _, e := range entries {
			if !e.IsGap() {
				events++
			}
		}
		return entries
	})
	if err == nil {
		g.note(events)
	}
	return err
}

// note warns at the threshold, and again at each further tenth of the capacity.
func (g *gauge) note(events int) {
	c := &g.config
	if !report.NearlyFull(events, c.MaxRecords) {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if tenths, now := events*10/c.MaxRecords, c.Clock.Now(); tenths > g.tenths || now.Sub(g.warned) >= reminderPeriod {
		g.tenths, g.warned = tenths, now
		c.Logger.Warn("the store is nearly full", "events", events, "capacity", c.MaxRecords, "advice", c.Explain(ErrNearlyFull).Error())
	}
}
