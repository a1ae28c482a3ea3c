package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	pace = time.Second / 50
	// patience is how long events may be outstanding before they count as lost.
	patience = 90 * time.Second
	// settle lets an entrant finish what follows a delivery, before the next one's turn.
	settle = 300 * time.Millisecond
)

// paced sends DMs at 50 a second, and returns the milliseconds from each frame to each webhook.
func (e *entrant) paced(ctx context.Context, count int) (latencies sample, err error) {
	first := len(e.feed.sent)
	ticker := time.NewTicker(pace)
	defer ticker.Stop()
	for i := 0; i < count && ctx.Err() == nil; i++ {
		<-ticker.C
		e.feed.dms(1)
	}
	err = e.arrivals(ctx, first, func(number int, at time.Time) {
		latencies = append(latencies, milliseconds(at.Sub(e.feed.sent[number])))
	})
	return latencies, errors.Join(err, ctx.Err())
}

// burst sends DMs at once, and returns the events a second from the first frame to the last webhook.
func (e *entrant) burst(ctx context.Context, count int) (float64, error) {
	first := len(e.feed.sent)
	e.feed.dms(count)
	var took time.Duration
	err := e.arrivals(ctx, first, func(_ int, at time.Time) { took = max(took, at.Sub(e.feed.sent[first])) })
	return float64(count) / took.Seconds(), err
}

// arrivals waits until every lane that answers has all events, and visits those from a number on.
func (e *entrant) arrivals(ctx context.Context, first int, visit func(number int, at time.Time)) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, lane := range e.lanes {
		if lane.hanging.Load() {
			continue
		}
		arrived, err := lane.await(ctx, len(e.feed.sent))
		if err != nil {
			return fmt.Errorf("%s: %w\n%s", e.name, err, e.processes[0].Log())
		}
		for number := first; number < len(arrived); number++ {
			visit(number, arrived[number])
		}
	}
	return nil
}

// noise sends guild messages at a steady rate. The function that it returns ends that, and counts them.
func (f *feed) noise(perSecond int) (stop func() int) {
	done, total := make(chan struct{}), make(chan int)
	go func() {
		ticker := time.NewTicker(time.Second / time.Duration(perSecond))
		defer ticker.Stop()
		for began, sent := time.Now(), 0; ; {
			select {
			case <-done:
				total <- sent
				return
			case <-ticker.C:
			}
			for ; sent < int(time.Since(began).Seconds()*float64(perSecond)); sent++ { // a ticker drops late ticks
				f.chatter()
			}
		}
	}()
	return func() int {
		close(done)
		return <-total
	}
}

// interleave gives each item a turn in each round, in an order that changes, so that none always follows the same one.
func interleave(rounds int, items []string, turn func(string) error) error {
	for range rounds {
		for _, i := range rand.Perm(len(items)) {
			if err := turn(items[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// pacedRounds adds each round's p50 to the rows. They take turns of a few events, so that a slow second of the machine hits them alike.
func (l *lab) pacedRounds(t *table, rows []string, paced func(row string, count int) (sample, error)) error {
	const turn = 17 // outlasts the 250 ms after which Earshot saves its progress
	for range l.rounds {
		latencies, sent := map[string]sample{}, map[string]int{}
		err := interleave((l.paced+turn-1)/turn, rows, func(row string) error {
			count := min(turn, l.paced-sent[row])
			more, err := paced(row, count)
			latencies[row], sent[row] = append(latencies[row], more...), sent[row]+count
			return err
		})
		if err != nil {
			return err
		}
		for _, row := range rows {
			t.add(row, p50, latencies[row].median())
			t.add(row, "p95, ms", latencies[row].quantile(0.95))
		}
	}
	return nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
