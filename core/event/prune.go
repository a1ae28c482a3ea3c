package event

import (
	"context"
	"fmt"
	"time"
)

// clockLag is how far ahead of the clock an event's date may lie and still be believed.
const clockLag = 24 * time.Hour

// Prune removes the oldest entries that were recorded before a time, at most a page of them, and
// returns how many. The age floor rises to the youngest of their events. The floor cannot pass the clock,
// so an event whose date is less than a day away stays until then: nothing else would refuse its repeat.
func (l *Log) Prune(ctx context.Context, before time.Time) (removed int, err error) {
	page, err := l.Read(ctx, Point{})
	if err != nil {
		return 0, err
	}
	var floor Point
	var youngest time.Time
	now := l.config.Clock.Now()
	for _, e := range page.Entries {
		soon := !e.IsGap() && e.Time.After(now) && e.Time.Before(now.Add(clockLag))
		if soon || !e.Recorded.Before(before) {
			break
		}
		floor = e.Point
		removed++
		// An event dated in the future must not shut out all that come before its date.
		if !e.IsGap() && e.Time.After(youngest) && !e.Time.After(now) {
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
