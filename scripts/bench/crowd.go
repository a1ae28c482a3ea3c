package main

import "context"

// crowd has 50 subscriptions, of which 10 never answer in one worker, and all do in another.
func crowd(ctx context.Context, l *lab, r *report) error {
	const subscriptions, hung = 50, 10
	rows, entrants := []string{"none hung", "10 hung"}, map[string]*entrant{}
	for _, row := range rows {
		e, err := l.crowded(ctx, subscriptions)
		if err != nil {
			return err
		}
		entrants[row] = e
	}
	for _, lane := range entrants[rows[1]].lanes[:hung] {
		lane.hanging.Store(true)
	}
	t := newTable("50 subscriptions")
	err := l.pacedRounds(t, rows, func(row string, count int) (sample, error) {
		latencies, err := entrants[row].paced(ctx, count)
		// They come lane by lane, so the last are those of the 40 that answer in both.
		return latencies[max(len(latencies)-(subscriptions-hung)*count, 0):], err
	})
	if err != nil {
		return err
	}
	r.show(t)
	r.expect("p50 of 40 subscriptions beside 10 hung ones ÷ with none hung", t.ratio(p50, rows[1], rows[0]), atMost, 1.5)
	return nil
}

// crowded subscribes half of the lanes in an earlier run, since a worker challenges one host only 30 times a minute.
func (l *lab) crowded(ctx context.Context, lanes int) (*entrant, error) {
	e, err := l.prepare(ctx, l.earshot, lanes)
	for _, count := range []int{lanes / 2, lanes} {
		if err == nil {
			e.stop()
			err = e.startEarshot(ctx)
		}
		if err == nil {
			err = e.subscribe(ctx, e.lanes[:count])
		}
	}
	if err == nil {
		_, err = e.burst(ctx, 1)
	}
	return e, err
}
