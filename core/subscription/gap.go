package subscription

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/internal/retry"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// owedGap is the envelope for the latest loss. It keeps its id from one attempt to the next.
type owedGap struct {
	lost     event.Point
	webhook  webhook
	attempts retry.Attempts
	due      time.Time // of the next attempt while nothing else is sent
}

// lose moves past something that the subscriber will not get. The debt is committed before the
// sender goes on, so no crash can make the loss a silent one.
func (s *sender) lose(ctx context.Context, through event.Point, giveUps ...GiveUp) error {
	passed := s.sub
	passed.Progress.Done, passed.Progress.Lost = through, through
	if err := s.saveProgress(ctx, &passed, giveUps...); err != nil {
		return err
	}
	s.sub, s.unsaved = passed, 0
	return nil
}

// offerGap makes one attempt at an owed gap, and returns the wait before another: forever if none is owed.
func (s *sender) offerGap(ctx context.Context) (again time.Duration, err error) {
	progress := &s.sub.Progress
	// A refresh may have shown meanwhile that the loss was heard of.
	if err := s.check(ctx); err != nil || !s.sub.OwesGap() || progress.Refused >= progress.Lost.Position {
		return forever, err
	}
	if grace := s.sub.Began.Add(proofGrace).Sub(s.config.Clock.Now()); grace > 0 && s.sub.owesFromBirth() {
		return grace, nil
	}
	if s.gap.webhook.id == "" || s.gap.lost != progress.Lost {
		w, err := s.control(protocol.Control{Type: protocol.Gap, Cursor: s.config.Log.Cursor(progress.Lost).String()})
		if err != nil {
			return forever, err
		}
		s.gap = owedGap{lost: progress.Lost, webhook: w}
	}
	outcome, err := s.attempt(ctx, s.gap.webhook)
	switch {
	case err != nil:
		return forever, err
	case outcome.Accepted():
		progress.Told = progress.Lost.Position
	case retry.Refused(outcome):
		progress.Refused = progress.Lost.Position
	default:
		now := s.config.Clock.Now()
		s.gap.attempts.Failed(outcome, now, forever) // a gap is never given up
		again = s.gap.attempts.Wait(outcome, s.jitter)
		s.gap.due = now.Add(again)
		return again, nil
	}
	s.notes.add(s.sub)
	return forever, nil
}

// idle waits for the log to grow, and meanwhile goes on offering an owed gap.
func (s *sender) idle(ctx context.Context, grown <-chan struct{}) error {
	// Events of other types wake the sender too, and are no reason to try sooner.
	if wait := s.gap.due.Sub(s.config.Clock.Now()); wait > 0 && s.gap.lost == s.sub.Progress.Lost {
		return s.wait(ctx, wait, grown)
	}
	again, err := s.offerGap(ctx)
	if err != nil {
		return err
	}
	return s.wait(ctx, again, grown)
}
