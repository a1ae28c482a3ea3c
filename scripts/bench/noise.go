package main

import (
	"context"
	"time"
)

// noise sends DMs through a worker whose guild is quiet and busy in turn, and then guild messages alone.
func noise(ctx context.Context, l *lab, r *report) error {
	const quiet, loud, perSecond = "quiet", "2,000 messages/s", 2000
	e, err := l.enter(ctx, l.earshot, 1, withMetrics)
	if err != nil {
		return err
	}
	t := newTable("Guild")
	err = l.pacedRounds(t, []string{quiet, loud}, func(row string, count int) (sample, error) {
		if row == loud {
			defer e.feed.noise(perSecond)()
		}
		return e.paced(ctx, count)
	})
	if err != nil {
		return err
	}
	sent := 0
	made, err := l.commits(ctx, func() error {
		stop := e.feed.noise(perSecond)
		time.Sleep(2 * time.Duration(l.paced) * pace)
		sent = stop()
		return nil
	})
	r.show(t)
	r.expect("p50 of DMs beside a busy guild ÷ beside a quiet one", t.ratio(p50, loud, quiet), atMost, 2)
	// On Postgres the lease and the status are written every second or two, whatever the traffic.
	r.expect("commits per unrelated guild message", made[e.name]/float64(sent), atMost, 0.002)
	return err
}
