package subscription

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/internal/random"
	"github.com/earshot-mcp/earshot/core/internal/retry"
)

// sender delivers one subscription's events in log order, with one request in flight.
type sender struct {
	*Service
	id       string
	inFlight context.Context // outlasts a stop for a moment

	view
	gap owedGap

	unsaved int // acknowledged events that are not known to be saved
	saving  sync.WaitGroup
	saveErr error
}

// follow sends the log from the subscription's position on. It returns only with an error, errChanged included.
func (s *sender) follow(ctx context.Context, selection event.Selection) error {
	for {
		grown := s.config.Log.Grown()
		page, err := s.config.Log.Follow(ctx, s.sub.Progress.Done)
		switch {
		case err != nil:
		case page.Overtaken:
			if err = s.lose(ctx, page.Floor); err == nil {
				s.config.Logger.Warn("cleanup removed entries before they were delivered", "subscription", s.id)
			}
		case len(page.Entries) == 0:
			err = s.idle(ctx, grown)
		default:
			if err = s.sendPage(ctx, page.Entries, selection); err == nil && page.Last {
				err = s.idle(ctx, grown)
			}
		}
		if err != nil {
			return err
		}
	}
}

func (s *sender) sendPage(ctx context.Context, entries []event.Entry, selection event.Selection) (err error) {
	for _, e := range entries {
		switch {
		case !selection.Includes(e):
			s.advance(e.Point)
		case e.IsGap():
			err = s.lose(ctx, e.Point)
		default:
			err = s.send(ctx, e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// send tries one event until it is acknowledged or given up.
func (s *sender) send(ctx context.Context, e event.Entry) error {
	if err := s.checkpoint(ctx); err != nil {
		return err
	}
	if _, err := s.offerGap(ctx); err != nil {
		return err
	}
	w, err := s.envelope(s.sub, e)
	if err != nil {
		return err
	}
	var attempts retry.Attempts
	for {
		outcome, err := s.attempt(ctx, w)
		if err != nil {
			return err
		}
		now := s.config.Clock.Now()
		if outcome.Accepted() {
			s.sub.Progress.LastDelivery = now
			s.advance(e.Point)
			s.unsaved++
			s.config.Delivered(s.config.Log.Envelope(e))
			s.config.Logger.Debug("event delivered", "event", e.ID, "subscription", s.id)
			return nil
		}
		if attempts.Failed(outcome, now, s.config.RetryWindow) {
			return s.giveUp(ctx, e, outcome)
		}
		if err := s.wait(ctx, attempts.Wait(outcome, s.jitter), nil); err != nil {
			return err
		}
	}
}

// attempt posts once, unless the subscription has ended, and notes how the receiver is doing.
func (s *sender) attempt(ctx context.Context, w webhook) (callback.Outcome, error) {
	if err := s.check(ctx); err != nil {
		return callback.Outcome{}, err
	}
	outcome, err := s.post(s.inFlight, s.sub, w)
	if err = errors.Join(err, s.inFlight.Err()); err != nil && !outcome.Accepted() {
		return outcome, err // our own stop is no failure of the receiver
	}
	progress := &s.sub.Progress
	switch {
	case outcome.Accepted():
		progress.LastError, progress.FailedSince = "", time.Time{}
	case outcome.Reason() != progress.LastError:
		s.config.Logger.Warn("delivery failing", "subscription", s.id, "reason", outcome.Reason(), "status", outcome.Status)
		if progress.LastError = outcome.Reason(); progress.FailedSince.IsZero() {
			progress.FailedSince = s.config.Clock.Now()
		}
		s.notes.add(s.sub)
	}
	return outcome, nil
}

func (s *sender) advance(to event.Point) {
	s.sub.Progress.Done = to
	s.notes.add(s.sub)
}

func (s *sender) giveUp(ctx context.Context, e event.Entry, outcome callback.Outcome) error {
	giveUp := GiveUp{
		Subscription: s.id, Position: e.Position, EventID: e.ID,
		Reason: outcome.Reason(), Status: outcome.Status, Time: s.config.Clock.Now(),
	}
	if err := s.lose(ctx, e.Point, giveUp); err != nil {
		return err
	}
	s.config.Logger.Warn("event given up", "event", e.ID, "subscription", s.id, "reason", outcome.Reason(), "status", outcome.Status)
	if s.config.GaveUp != nil {
		s.config.GaveUp(giveUp)
	}
	return nil
}

func (s *sender) jitter(d time.Duration) time.Duration { return random.Jitter(s.config.Random, d) }
