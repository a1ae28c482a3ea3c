package receipt

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/subscription"
)

const (
	// window is how many of the log's last entries a pass reads at most.
	window = 128
	// The bounds of the pause between two looks at an item of which no hook may tell.
	shortestPause = 2 * time.Second
	longestPause  = 30 * time.Second
)

// pass brings the items up to date with the store, and decides on their signs.
func (s *service) pass(ctx context.Context) error {
	// The news is taken first, so that the log is sure to hold its events. It is used even if that read fails.
	news, first := s.News.take(), s.read == 0
	if err := errors.Join(s.readLog(ctx), s.apply(ctx, news)); err != nil {
		return err
	}
	if !first { // at a start most of the window is long answered, and must not crowd out the rest
		s.shed()
	}
	if err := s.readTrail(ctx); err != nil {
		return err
	}
	now := s.Clock.Now()
	for _, it := range s.Items {
		if !it.closed && !it.lookAt.IsZero() && !now.Before(it.lookAt) {
			if err := s.look(ctx, it); err != nil {
				return err
			}
		}
	}
	s.decide(s.Clock.Now())
	s.tidy()
	return nil
}

func (s *service) readLog(ctx context.Context) error {
	bounds, err := s.Log.Bounds(ctx)
	if err != nil {
		return err
	}
	head := bounds.Head.Position
	s.Shed = min(s.Shed, head) // a replica that took over may lack the last commits
	if head > s.read {
		page, err := s.Log.Read(ctx, event.Point{Position: max(s.read, s.Shed, head-window)})
		if err != nil {
			return err
		}
		for _, e := range page.Entries {
			s.admit(e)
		}
	}
	s.read = head
	return nil
}

func (s *service) admit(e event.Entry) {
	if e.IsGap() || !s.fresh(e.Time) || s.find(e.ID) != nil {
		return
	}
	if channel, id, ok := s.Scope.TrustedMessage(e.Event); ok {
		s.conversation(channel)
		// After a start, agents get their time to come back.
		since := earlier(later(e.Recorded, s.started), s.Clock.Now())
		s.Items = append(s.Items, &item{
			EventID: e.ID, Position: e.Position, Channel: channel, Message: id, Written: e.Time,
			since: since, lookAt: since,
		})
	}
}

func (s *service) apply(ctx context.Context, news digest) error {
	now := s.Clock.Now()
	for _, it := range s.Items {
		what, changed := news.changed[it.EventID]
		delete(news.changed, it.EventID)
		if it.closed = it.closed || what == answered; changed || news.overflow {
			it.lookAt = now
		}
	}
	for channel, question := range news.answered {
		if c := s.Conversations[channel]; c != nil {
			c.Answered = max(c.Answered, question)
		}
	}
	for reason, r := range news.refused {
		if s.owesLine(reason, r) {
			s.refused[reason] = r
		}
	}
	// An event that was shed, or passed by a later answer, comes back if something has gone wrong with it.
	for eventID, what := range news.changed {
		if what != troubled || news.overflow {
			continue
		}
		if e, err := s.Log.Find(ctx, eventID); err == nil {
			s.admit(e)
		} else if !errors.Is(err, event.ErrNotFound) {
			return err
		}
	}
	return nil
}

func (s *service) readTrail(ctx context.Context) error {
	if !slices.ContainsFunc(s.Items, func(it *item) bool { return !it.Taken && !it.closed }) {
		return nil
	}
	trail, err := report.ReadTrail(ctx, s.Documents, s.Tracker.Unsaved())
	for _, it := range s.Items {
		if trail.Taken.Has(it.Position) {
			s.take(it)
		}
	}
	return err
}

func (s *service) take(it *item) {
	if !it.Taken {
		it.Taken, it.since = true, s.Clock.Now()
	}
}

// look asks the store what has become of an item, and sets the time for the next look.
func (s *service) look(ctx context.Context, it *item) error {
	underway, err := s.lookAtReply(ctx, it)
	if err == nil && !it.Taken {
		err = s.lookAtDeliveries(ctx, it)
	}
	if err != nil {
		return err
	}
	// Other workers call no hook here, and neither does the operator's verdict on a reply.
	now := s.Clock.Now()
	if it.lookAt = (time.Time{}); underway || (s.Shared || it.failed) && s.fresh(it.Written) {
		it.lookAt = now.Add(min(max(now.Sub(it.since)/4, shortestPause), longestPause))
	}
	return nil
}

func (s *service) lookAtReply(ctx context.Context, it *item) (underway bool, err error) {
	entry, err := s.Replies.Reply(ctx, it.EventID)
	if errors.Is(err, reply.ErrNotFound) {
		it.failed = false
		return false, nil
	}
	if err != nil {
		return false, err
	}
	s.take(it)
	state := entry.State()
	underway = slices.ContainsFunc(entry.Parts, func(p reply.Part) bool {
		return p.State == reply.Sending && !p.Abandoned(s.Clock.Now(), s.Alive)
	})
	it.failed = state == reply.Failed || entry.Unsettled() && !underway
	if state == reply.Sent {
		c := s.conversation(it.Channel)
		it.closed, c.Answered = true, max(c.Answered, it.Message)
	}
	return underway, nil
}

// lookAtDeliveries finds give-ups, and the webhooks that a worker was killed too soon to put in the trail.
func (s *service) lookAtDeliveries(ctx context.Context, it *item) error {
	e, err := s.Log.Find(ctx, it.EventID)
	if errors.Is(err, event.ErrNotFound) {
		it.closed = true
		return nil
	}
	if err != nil {
		return err
	}
	all, err := s.Subscriptions.All(ctx)
	if err != nil {
		return err
	}
	fates, err := s.Subscriptions.Fates(ctx, all, e)
	if err != nil {
		return err
	}
	it.Position, it.givenUp = e.Position, false
	for _, fate := range fates {
		it.givenUp = it.givenUp || fate.Outcome == subscription.GivenUp
		if fate.Outcome == subscription.Delivered {
			s.take(it)
		}
	}
	return nil
}
