package main

import (
	"context"
	"time"
)

// The columns that several measures have.
const (
	p50          = "p50, ms"
	rate         = "burst, events/s"
	memory       = "memory, MiB"
	workerMemory = "worker, MiB"
)

// warmUp is the events that each contestant first takes, one by one. They warm a JIT compiler, and bring
// SQLite's write-ahead log to its full size: a commit that must extend it is slower.
const warmUp = 1000

// race has all contestants take the same paced events and bursts.
func race(ctx context.Context, l *lab, r *report) error {
	const pacedCommits, burstCommits = "commits/event, paced", "commits/event, burst"
	if err := l.build(ctx, "scripts/bench/peer"); err != nil {
		return err
	}
	entrants := map[string]*entrant{}
	for _, name := range contestants {
		e, err := l.enter(ctx, name, 1, withMetrics)
		for i := 0; i < warmUp && err == nil; i++ {
			_, err = e.burst(ctx, 1)
		}
		if err != nil {
			return err
		}
		entrants[name] = e
	}

	speed, cost := newTable("Speed"), newTable("Commits")
	paced, err := l.commits(ctx, func() error {
		return l.pacedRounds(speed, contestants, func(name string, count int) (sample, error) { return entrants[name].paced(ctx, count) })
	})
	if err != nil {
		return err
	}
	burst, err := l.commits(ctx, func() error {
		return interleave(l.rounds, contestants, func(name string) error {
			perSecond, err := entrants[name].burst(ctx, l.burst)
			if err != nil {
				return err
			}
			time.Sleep(settle)
			mib, err := resident(entrants[name].processes...)
			speed.add(name, rate, perSecond)
			speed.add(name, "memory after a burst, MiB", mib)
			return err
		})
	})
	if err != nil {
		return err
	}
	for _, name := range []string{onSQLite, onPostgres} {
		cost.add(name, pacedCommits, paced[name]/float64(l.rounds*l.paced))
		cost.add(name, burstCommits, burst[name]/float64(l.rounds*l.burst))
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
