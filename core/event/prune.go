package event

import (
	"context"
	"fmt"
	"time"
)

// Prune removes the oldest entries that were recorded before a time, at most a page of them, and
// returns how many. The age floor rises to the youngest of their events.
func (l *Log) Prune(ctx context.Context, before time.Time) (removed int, err error) {
	page, err := l.Read(ctx, Point{})
	if err != nil {
		return 0, err
	}
	var floor Point
	var youngest time.Time
	for _, e := range page.Entries {
		if !e.Recorded.Before(before) {
			break
		}
		floor = e.Point
		removed++
		// An event dated in the future must not shut out all that come before its date.
		if !e.IsGap() && e.Time.After(youngest) && e.Time.Before(l.config.Clock.Now()) {
			youngest = e.Time
		}
	}
	if removed == 0 {
		return 0, nil
	}
	defer l.tail.forget()
	if err := l.config.Store.Prune(ctx, floor, youngest); err != nil {
		return 0, fmt.Errorf("prune the log: %w", err)
	}
	return removed, nil
}

// Full reports whether the log is at its capacity.
func (l *Log) Full(ctx context.Context) (bool, error) {
	bounds, err := l.Bounds(ctx)
	return err == nil && l.config.Capacity > 0 && bounds.Events >= l.config.Capacity, err
}

// Capacity returns the most events that the log holds, or zero if there is no limit.
func (l *Log) Capacity() int { return l.config.Capacity }
