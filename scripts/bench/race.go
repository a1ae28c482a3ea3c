package main

import (
	"context"
	"time"
)

// The columns that several measures have.
const (
	p50    = "p50, ms"
	rate   = "burst, events/s"
	memory = "memory, MiB"
)

// race has all contestants take the same paced events and bursts.
func race(ctx context.Context, l *lab, r *report) error {
	const pacedCommits, burstCommits = "commits/event, paced", "commits/event, burst"
	if err := l.build(ctx, "scripts/bench/peer"); err != nil {
		return err
	}
	var entrants []*entrant
	for _, name := range contestants {
		e, err := l.enter(ctx, name, 1, withMetrics)
		if err == nil {
			_, err = e.burst(ctx, l.burst/5) // a JIT compiler and prepared statements need a warm-up
		}
		if err != nil {
			return err
		}
		entrants = append(entrants, e)
	}
	time.Sleep(settle)

	speed, cost := newTable("Speed"), newTable("Commits")
	err := interleave(l.rounds, entrants, func(e *entrant) error {
		paced, err := e.commits(ctx, func() error {
			latencies, err := e.paced(ctx, l.paced)
			speed.add(e.name, p50, latencies.median())
			speed.add(e.name, "p95, ms", latencies.quantile(0.95))
			return err
		})
		if err != nil {
			return err
		}
		burst, err := e.commits(ctx, func() error {
			perSecond, err := e.burst(ctx, l.burst)
			speed.add(e.name, rate, perSecond)
			return err
		})
		if err != nil {
			return err
		}
		if e.isEarshot() {
			cost.add(e.name, pacedCommits, paced/float64(l.paced))
			cost.add(e.name, burstCommits, burst/float64(l.burst))
		} else {
			time.Sleep(settle)
		}
		mib, err := resident(e.processes...)
		speed.add(e.name, "memory after a burst, MiB", mib)
		return err
	})
	if err != nil {
		return err
	}
	r.show(speed)
	r.show(cost)
	r.expect("p50 on SQLite ÷ the TypeScript server's", speed.ratio(p50, onSQLite, typeScript), atMost, 1)
	r.expect("p50 on SQLite ÷ the floor's", speed.ratio(p50, onSQLite, floor), atMost, 1.5)
	r.expect("burst on SQLite ÷ the TypeScript server's", speed.ratio(rate, onSQLite, typeScript), atLeast, 2)
	r.expect("burst on SQLite ÷ River's", speed.ratio(rate, onSQLite, river), atLeast, 3)
	r.expect("burst on Postgres ÷ River's", speed.ratio(rate, onPostgres, river), atLeast, 2)
	worse := func(column string) float64 {
		return max(cost.cell(onSQLite, column).median(), cost.cell(onPostgres, column).median())
	}
	r.expect(pacedCommits+", on the worse store", worse(pacedCommits), atMost, 2)
	r.expect(burstCommits+", on the worse store", worse(burstCommits), atMost, 0.2)
	return nil
}
