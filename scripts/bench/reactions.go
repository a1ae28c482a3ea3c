package main

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// reactions counts the reactions that are set or removed during a burst and after it.
func reactions(ctx context.Context, l *lab, r *report) error {
	const aftermath = 12 * time.Second // outlasts the wait after which a message counts as not taken
	e, err := l.prepare(ctx, l.earshot, 1)
	if err != nil {
		return err
	}
	// The feed's messages are in no history. A refusal, or a limit, would do the worker's shedding for it.
	e.feed.OnRequest(func(request discordtest.Request) (answer discordtest.Fault) {
		if isReaction(request) {
			answer.Status = http.StatusNoContent
		}
		return answer
	})
	if err := e.startEarshot(ctx); err != nil {
		return err
	}
	if err := e.open(ctx); err != nil {
		return err
	}
	if _, err := e.burst(ctx, l.burst); err != nil {
		return err
	}
	time.Sleep(aftermath)

	made := slices.DeleteFunc(e.feed.Requests(), func(request discordtest.Request) bool { return !isReaction(request) })
	busiest, first := 0, 0
	for i, request := range made {
		for request.Time.Sub(made[first].Time) >= time.Second {
			first++
		}
		busiest = max(busiest, i-first+1)
	}
	t := newTable("Reactions")
	t.add("a burst, and 12 s after it", "in all", float64(len(made)))
	t.add("a burst, and 12 s after it", "in the busiest second", float64(busiest))
	r.show(t)
	r.expect("reactions around a burst, to show that receipts are on", float64(len(made)), atLeast, 1)
	r.expect("reactions around a burst", float64(len(made)), atMost, 50)
	r.expect("reactions in the busiest second", float64(busiest), atMost, 5)
	return nil
}

func isReaction(request discordtest.Request) bool {
	return strings.Contains(request.Path, "/reactions/")
}
