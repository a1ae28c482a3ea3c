package main

import "context"

// crowd has 50 subscriptions, of which 10 never answer in one worker, and all do in another.
func crowd(ctx context.Context, l *lab, r *report) error {
	const subscriptions, hung = 50, 10
	rows := map[*entrant]string{}
	for _, row := range []string{"none hung", "10 hung"} {
		e, err := l.enter(ctx, l.earshot, subscriptions)
		if err != nil {
			return err
		}
		rows[e] = row
	}
	for _, lane := range l.entrants[1].lanes[:hung] {
		lane.hanging.Store(true)
	}
	t := newTable("50 subscriptions")
	err := interleave(l.rounds, l.entrants, func(e *entrant) error {
		latencies, err := e.paced(ctx, l.paced)
		if err == nil {
			// They come lane by lane, so these are of the 40 that answer in both.
			t.add(rows[e], p50, latencies[len(latencies)-(subscriptions-hung)*l.paced:].median())
		}
		return err
	})
	if err != nil {
		return err
	}
	r.show(t)
	r.expect("p50 of 40 subscriptions beside 10 hung ones ÷ with none hung", t.ratio(p50, "10 hung", "none hung"), atMost, 1.5)
	return nil
}

// noise sends DMs through a worker whose guild is quiet and busy in turn.
func noise(ctx context.Context, l *lab, r *report) error {
	const quiet, loud, commits = "quiet", "2,000 messages/s", "commits"
	e, err := l.enter(ctx, l.earshot, 1, withMetrics)
	if err != nil {
		return err
	}
	t := newTable("Guild")
	err = interleave(l.rounds, []string{quiet, loud}, func(row string) error {
		chatter := 0
		made, err := e.commits(ctx, func() error {
			if row == loud {
				stop := e.feed.noise(2000)
				defer func() { chatter = stop() }()
			}
			latencies, err := e.paced(ctx, l.paced)
			t.add(row, p50, latencies.median())
			return err
		})
		t.add(row, "guild messages", float64(chatter))
		t.add(row, commits, made)
		return err
	})
	if err != nil {
		return err
	}
	r.show(t)
	r.expect("p50 of DMs beside a busy guild ÷ beside a quiet one", t.ratio(p50, loud, quiet), atMost, 2)
	extra := max(t.cell(loud, commits).median()-t.cell(quiet, commits).median(), 0)
	r.expect("commits per unrelated guild message", extra/t.cell(loud, "guild messages").median(), atMost, 0.001)
	return nil
}
