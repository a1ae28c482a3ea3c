package subscription

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/internal/random"
)

// The refusals of Rewind, beside ErrNotFound and event.ErrNotFound.
var (
	ErrEnded       = errors.New("the subscription has ended")
	ErrNotSelected = errors.New("the event is not for this subscription: it is of another type, or is not authorized today")
	ErrNotReached  = errors.New("the subscription has not got that far, and moving it forward would skip what is pending")
)

// Rewind makes a live subscription deliver again from an event on, in order.
func (s *Service) Rewind(ctx context.Context, id, eventID string) error {
	target, err := s.config.Log.Find(ctx, eventID)
	if err != nil {
		return err
	}
	before, err := s.pointBefore(ctx, target.Position)
	if err != nil {
		return err
	}
	if _, err := s.Settled(ctx, before.Position); err != nil {
		return err
	}
	withdrawn, err := s.withdrawn(ctx, id, before.Position)
	if err != nil {
		return err
	}
	err = s.change(ctx, func(all []Subscription) (Change, error) {
		sub, found := find(all, id)
		switch {
		case !found:
			return Change{}, ErrNotFound
		case !sub.Live(s.config.Clock.Now()):
			return Change{}, ErrEnded
		case !s.selects(sub, target):
			return Change{}, ErrNotSelected
		case before.Position > sub.Progress.Done.Position:
			return Change{}, ErrNotReached
		}
		return Change{Save: []Subscription{sub.rewound(before, random.Text(s.config.Random))}, GiveUps: withdrawn}, nil
	})
	if err == nil {
		s.outwaitLag(ctx)
	}
	return err
}

// withdrawn returns a subscription's give-ups after a position, marked as come back for.
func (s *Service) withdrawn(ctx context.Context, id string, after event.Position) ([]GiveUp, error) {
	for limit := 256; ; limit *= 4 {
		giveUps, err := s.config.Store.GiveUps(ctx, after, limit)
		if err != nil {
			return nil, fmt.Errorf("list give-ups: %w", err)
		}
		if len(giveUps) == limit {
			continue
		}
		giveUps = slices.DeleteFunc(giveUps, func(g GiveUp) bool { return g.Subscription != id })
		for i := range giveUps {
			giveUps[i].Time = time.Time{}
		}
		return giveUps, nil
	}
}

func (s *Service) pointBefore(ctx context.Context, p event.Position) (event.Point, error) {
	page, err := s.config.Log.Read(ctx, event.Point{Position: max(p-2, 0)})
	switch {
	case err != nil || page.Floor.Position == p-1:
		return page.Floor, err
	case page.Floor.Position >= p || len(page.Entries) == 0:
		return event.Point{}, event.ErrNotFound // cleanup came in between
	}
	return page.Entries[0].Point, nil
}

// rewound forgets the losses that lie ahead again, so that each is reported anew if it recurs. Only the
// last loss is stored, so a gap that was owed stays owed if an earlier one could hide behind it.
func (s Subscription) rewound(to event.Point, salt string) Subscription {
	p := &s.Progress
	switch {
	case to.Position <= s.Start && s.owesFromBirth():
		s.Start, p.Lost = to.Position, to
	case to.Position <= s.Start:
		s.Start, p.Lost = to.Position, event.Point{}
	case to.Position < p.Lost.Position:
		p.Lost = to
	}
	s.Salt, p.Done = salt, to
	s.Reported, p.Told, p.Refused = min(s.Reported, to.Position), min(p.Told, to.Position), min(p.Refused, to.Position)
	return s
}
