package event

import (
	"context"
	"fmt"
	"time"
)

// Seek returns the point just before the entries that were recorded at a time or later. It bisects,
// so after a step of the clock it may be off by the entries recorded during that step.
func (l *Log) Seek(ctx context.Context, recorded time.Time) (Point, error) {
	bounds, err := l.Bounds(ctx)
	before, high := bounds.Floor, bounds.Head.Position
	for err == nil && before.Position < high {
		var entries []Entry
		middle := before.Position + (high-before.Position)/2
		if _, entries, err = l.config.Store.Read(ctx, middle, 1); len(entries) == 1 && entries[0].Recorded.Before(recorded) {
			before = entries[0].Point
		} else {
			high = middle
		}
	}
	if err != nil {
		return Point{}, fmt.Errorf("search the log: %w", err)
	}
	return before, nil
}

// Holds reports whether a reader can go on from a point: neither cleanup nor a restore has taken it away.
func (l *Log) Holds(ctx context.Context, p Point) (bool, error) {
	start, err := l.locate(ctx, p)
	return err == nil && !start.Truncated, err
}
