package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

const (
	goroutines = "goroutines"
	steps      = 10
	// flat is how far a reading may lie above the second. The first can come before the heap has reached its size.
	flat = 1.2
)

// backlog lets 100,000 events pile up before a receiver that refuses them, and then drain.
func backlog(ctx context.Context, l *lab, r *report) error {
	const step = 100_000 / steps
	e, err := l.enter(ctx, l.earshot, 1, withMetrics)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*patience)
	defer cancel()
	t, lane := newTable("Backlog"), e.lanes[0]
	lane.refusing.Store(true)
	for i := 1; i <= steps; i++ {
		e.feed.dms(step)
		for stored := 0.0; int(stored) < len(e.feed.sent); time.Sleep(settle) {
			if stored, err = e.metric(ctx, "earshot_events_stored"); err != nil {
				return err
			}
		}
		if err := e.gauge(ctx, t, fmt.Sprint(i*step, " waiting")); err != nil {
			return err
		}
	}
	lane.refusing.Store(false)
	if err := e.subscribe(ctx, e.lanes); err != nil { // a refresh ends the wait for the next attempt
		return err
	}
	for i := 1; i <= steps; i++ {
		if _, err := lane.await(ctx, 1+i*step); err != nil {
			return err
		}
		if err := e.gauge(ctx, t, fmt.Sprint(i*step, " delivered")); err != nil {
			return err
		}
	}
	r.showFlat(t)
	return nil
}

// soak runs DMs and guild messages for a long time, with bursts, refreshes and dropped gateway connections.
func soak(ctx context.Context, l *lab, r *report) error {
	e, err := l.enter(ctx, l.earshot, 3, withMetrics)
	if err != nil {
		return err
	}
	defer e.feed.noise(200)()
	t, span := newTable("Soak"), l.soak/steps
	for i := 1; i <= steps; i++ {
		e.feed.Inject(discordtest.Cut)
		if _, err := e.burst(ctx, l.burst); err != nil {
			return err
		}
		if err := e.subscribe(ctx, e.lanes); err != nil {
			return err
		}
		latencies, err := e.paced(ctx, int(span/pace))
		if err != nil {
			return err
		}
		row := (time.Duration(i) * span).String()
		if err := e.gauge(ctx, t, row); err != nil {
			return err
		}
		t.add(row, p50, latencies.median())
	}
	r.showFlat(t)
	return nil
}

func (e *entrant) gauge(ctx context.Context, t *table, row string) error {
	mib, err := resident(e.processes[0])
	if err != nil {
		return err
	}
	count, err := e.metric(ctx, "go_goroutines")
	t.add(row, workerMemory, mib)
	t.add(row, goroutines, count)
	return err
}

func (r *report) showFlat(t *table) {
	r.show(t)
	for _, column := range []string{workerMemory, goroutines} {
		var series sample
		for _, row := range t.rows {
			series = append(series, t.cell(row, column)...)
		}
		r.expect(fmt.Sprintf("%s: %s, the highest reading ÷ the second", t.title, column), slices.Max(series)/series[1], atMost, flat)
	}
}
