package subscription

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
)

// A host that has lost its old callback cannot unsubscribe it. So a recipient that has failed for long
// enough yields its place, and what it has not got, to a new callback of the same authorization.
const (
	failedEvents = 3
	failedFor    = 5 * time.Minute
	giveUpsPage  = 1024
)

// displaced is a recipient that is to yield its place.
type displaced struct {
	Subscription
	from event.Point // just before the first event that it has not got
}

// failingRival returns a recipient that must yield to the request, or nil.
func (s *Service) failingRival(ctx context.Context, r request) (*displaced, error) {
	all, err := s.All(ctx)
	if err != nil {
		return nil, fmt.Errorf("list subscriptions: %w", err)
	}
	for _, rival := range s.live(all) {
		if rival = s.notes.over(rival); !r.mayDisplace(rival) {
			continue
		}
		first, failed, err := s.failedSinceDelivery(ctx, rival)
		if err != nil {
			return nil, err
		}
		since := rival.Progress.FailedSince
		if failed < failedEvents && (since.IsZero() || s.config.Clock.Now().Sub(since) < failedFor) {
			continue
		}
		from := rival.Progress.Done
		if failed > 0 {
			from, err = s.pointBefore(ctx, first)
		}
		if errors.Is(err, event.ErrNotFound) {
			from, err = event.Point{}, nil // cleanup has been there, so all that is left is owed
		}
		return &displaced{rival, from}, err
	}
	return nil, nil
}

// mayDisplace holds for the same events, asked for under the same grant or by the owner's own secret.
func (r request) mayDisplace(rival Subscription) bool {
	return rival.Owner == r.caller.Principal && rival.Name == r.selection.Name &&
		bytes.Equal(rival.Arguments, r.selection.Arguments) && (r.caller.Grant == "" || r.caller.Grant == rival.Grant)
}

// failedSinceDelivery counts the events given up since the last delivery, and finds the first of them.
func (s *Service) failedSinceDelivery(ctx context.Context, sub Subscription) (first event.Position, failed int, err error) {
	delivered, counted := sub.Progress.LastDelivery.Truncate(time.Millisecond), sub.Start
	for after := sub.Start; after < sub.Progress.Lost.Position && failed < failedEvents; {
		page, err := s.config.Store.GiveUps(ctx, after, giveUpsPage)
		if err != nil {
			return 0, 0, fmt.Errorf("list give-ups: %w", err)
		}
		for _, g := range page {
			if g.Subscription == sub.ID && g.Position > counted && g.stands(sub) && !g.Time.Before(delivered) {
				first, counted = cmp.Or(first, g.Position), g.Position
				failed++
			}
		}
		if len(page) < giveUpsPage {
			break
		}
		after = max(after+1, page[len(page)-1].Position-1) // the page may have ended within a position
	}
	return first, failed, nil
}

// inherit moves a start back to what the displaced recipient has not got.
func (s *Service) inherit(ctx context.Context, r request, start event.Start) (event.Start, error) {
	replay := event.Replay{Cursor: new(s.config.Log.Cursor(r.displaces.from)), NotBefore: r.replay.NotBefore}
	inherited, err := s.config.Log.Resume(ctx, replay, r.selection)
	if inherited.Position < start.Position {
		start.Point = inherited.Point
	}
	start.Truncated = start.Truncated || inherited.Truncated || r.displaces.mayHide(start.Position)
	return start, err
}

// yielded returns the displaced recipient, terminated, unless it has changed or recovered since it was found.
func (s *Service) yielded(d *displaced, live []Subscription) (Subscription, bool) {
	if d == nil {
		return Subscription{}, false
	}
	rival, found := find(live, d.ID)
	latest := s.notes.over(rival).Progress
	rival.State, rival.Cause = Terminating, "its deliveries kept failing, and a new callback has taken its place"
	return rival, found && rival.Salt == d.Salt && latest.LastDelivery.UnixMilli() == d.Progress.LastDelivery.UnixMilli()
}
