package main

import (
	"context"
	"time"
)

const (
	idleWait = 3 * time.Second
	idleSpan = 6 * time.Second
)

// idle measures contestants that have a subscription and have delivered one event. Each round is
// another instance, and they rest side by side.
func idle(ctx context.Context, l *lab, r *report) error {
	const cpu = "CPU, % of a core"
	t := newTable("Idle", onSQLite, onPostgres, typeScript)
	err := interleave(l.rounds, t.rows, func(name string) error {
		_, err := l.enter(ctx, name, 1, "MCP_EVENTS_TYPING=false") // or it would type for the first minute
		return err
	})
	if err != nil {
		return err
	}
	time.Sleep(idleWait)
	before := make([]time.Duration, len(l.entrants))
	for i, e := range l.entrants {
		if before[i], err = busy(e.processes...); err != nil {
			return err
		}
	}
	time.Sleep(idleSpan)
	for i, e := range l.entrants {
		after, err := busy(e.processes...)
		if err != nil {
			return err
		}
		mib, err := resident(e.processes...)
		if err != nil {
			return err
		}
		t.add(e.name, memory, mib)
		t.add(e.name, cpu, 100*(after-before[i]).Seconds()/idleSpan.Seconds())
	}
	r.show(t)
	r.expect("idle memory on SQLite ÷ the TypeScript server's", t.ratio(memory, onSQLite, typeScript), atMost, 0.6)
	r.expect("idle memory on Postgres ÷ the TypeScript server's", t.ratio(memory, onPostgres, typeScript), atMost, 0.6)
	r.expect("idle CPU on SQLite, % of a core", t.cell(onSQLite, cpu).median(), atMost, 0.05)
	return nil
}
