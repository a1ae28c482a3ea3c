package report

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/document"
	"github.com/earshot-mcp/earshot/core/inbox"
)

const (
	rosterName = "workers"
	// maxGone is how many workers that have ended the roster remembers.
	maxGone = 3
)

// Publish stores what a worker knows, for commands that run on another machine or after it has stopped.
// alive tells whether another worker still runs.
func Publish(ctx context.Context, store document.Store, mine Worker, alive func(run string) bool) error {
	mine.Unsaved = nil
	return document.Update(ctx, store, rosterName, func(roster *[]Worker) error {
		kept, gone := []Worker{mine}, 0
		for _, other := range *roster {
			if other.Run == mine.Run {
				continue
			}
			if !alive(other.Run) {
				if gone++; gone > maxGone {
					continue
				}
			}
			kept = append(kept, other)
		}
		*roster = kept
		return nil
	})
}

// Roster returns what the workers have published, the latest first.
func Roster(ctx context.Context, store document.Store) ([]Worker, error) {
	return document.Read[[]Worker](ctx, store, rosterName)
}

// Differs reports whether there is news worth a write. A guild's chatter is not.
func (w Worker) Differs(published Worker) bool {
	for reason, n := range w.Refusals {
		if !reason.Chatter() && n != published.Refusals[reason] {
			return true
		}
	}
	if w.Trouble.Condition != published.Trouble.Condition {
		return true
	}
	return w.Run != published.Run || w.Gateway != published.Gateway || !slices.EqualFunc(w.Streams, published.Streams, sameStream)
}

// Crew is the workers that a status speaks of.
type Crew struct {
	Running bool
	// Workers are those that run, the one that listens first. If none does, it is the last that did.
	Workers []Worker
}

// CrewOf picks from the roster. local, unless nil, is the worker on this machine, whose own word is newer.
func CrewOf(roster []Worker, local *Worker, alive func(run string) bool) Crew {
	running := []Worker{}
	if local != nil {
		running = append(running, *local)
		running[0].Unsaved = nil
	}
	for _, w := range roster {
		if (local == nil || w.Run != local.Run) && w.Stopped.IsZero() && alive(w.Run) {
			running = append(running, w)
		}
	}
	if len(running) > 0 || len(roster) == 0 {
		rank := map[Link]int{Up: 0, Down: 1, Standby: 2}
		slices.SortStableFunc(running, func(a, b Worker) int { return cmp.Compare(rank[a.Gateway.State], rank[b.Gateway.State]) })
		return Crew{Running: len(running) > 0, Workers: running}
	}
	last := roster[0]
	last.Streams, last.Gateway.State, last.Gateway.Since = nil, Down, last.Stopped
	return Crew{Workers: []Worker{last}}
}

// Refusals adds up those of the workers.
func (c Crew) Refusals() map[inbox.Reason]int {
	sum := map[inbox.Reason]int{}
	for _, w := range c.Workers {
		for reason, n := range w.Refusals {
			sum[reason] += n
		}
	}
	return sum
}

// Contested returns the event types that more than one reader gets. subscribed has the type of each
// live subscription.
func (c Crew) Contested(subscribed []string) []string {
	readers := map[string]int{}
	for _, name := range subscribed {
		readers[name]++
	}
	for _, w := range c.Workers {
		for _, stream := range w.Streams {
			for _, name := range stream.Names {
				readers[name]++
			}
		}
	}
	maps.DeleteFunc(readers, func(_ string, n int) bool { return n < 2 })
	return slices.Sorted(maps.Keys(readers))
}

// Ended returns the worker as it is published for the last time. cause is empty for a clean stop.
func (w Worker) Ended(cause string, now time.Time) Worker {
	w.Stopped, w.Cause, w.Streams = now, cause, nil
	return w
}
