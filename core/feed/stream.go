package feed

import (
	"cmp"
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/internal/wake"
	"github.com/earshot-mcp/earshot/core/protocol"
)

const (
	defaultHeartbeatMs = 30_000
	minHeartbeatMs     = 100
	maxHeartbeatMs     = 300_000
)

// Stream implements events/stream.
func (s *Service) Stream(ctx context.Context, caller protocol.Caller, params protocol.StreamParams, send func(protocol.Notice) error) error {
	selection, start, err := s.begin(ctx, caller, params.Position)
	if err != nil {
		return err
	}
	return s.Follow(ctx, Course{
		Names: []string{selection.Name}, Start: start, HeartbeatMs: params.HeartbeatMs,
		Includes: func(e event.Entry) (bool, error) { return selection.Includes(e), nil },
	}, send)
}

// Course is what a stream reads, once it is authorized.
type Course struct {
	Names    []string
	Start    event.Start
	Includes func(event.Entry) (bool, error)
	// Missed is the last position whose event is marked as missed.
	Missed      event.Position
	HeartbeatMs *float64
	Way         Way // ByStream by default
}

// Follow is Stream for a caller that chooses the entries by rules of its own.
func (s *Service) Follow(ctx context.Context, course Course, send func(protocol.Notice) error) error {
	heartbeatMs, err := wish("heartbeatMs", course.HeartbeatMs, defaultHeartbeatMs, minHeartbeatMs, maxHeartbeatMs)
	if err != nil {
		return err
	}
	defer s.enrol(course.Names)()
	f := &follower{Service: s, Course: course, send: send, at: course.Start.Point, period: time.Duration(heartbeatMs) * time.Millisecond}
	for err = f.active(course.Start.Truncated); err == nil; {
		err = f.step(ctx)
	}
	return err
}

type follower struct {
	*Service
	Course
	send   func(protocol.Notice) error
	period time.Duration

	at  event.Point
	due time.Time // of the next heartbeat
}

// step sends a page, or waits for one.
func (f *follower) step(ctx context.Context) error {
	grown := f.config.Log.Grown()
	page, err := f.config.Log.Follow(ctx, f.at)
	if err == nil && !page.Last && !page.Overtaken {
		err = f.checkPlace(ctx)
	}
	if err == nil && page.Overtaken {
		f.at = page.Floor
		err = f.active(true)
	}
	for _, e := range page.Entries {
		if err == nil {
			err = f.pass(ctx, e)
		}
	}
	if err != nil {
		return err
	}
	if len(page.Entries) == 0 || page.Last {
		wake.Await(ctx, f.config.Clock, f.due.Sub(f.config.Clock.Now()), grown)
	}
	if ctx.Err() == nil && !f.config.Clock.Now().Before(f.due) {
		return f.tell(protocol.Notice{Kind: protocol.HeartbeatNotice})
	}
	return ctx.Err()
}

// checkPlace ends a stream whose store has become an older copy, where the same positions hold other
// entries. The reader then resumes from its cursor, and hears of the loss.
func (f *follower) checkPlace(ctx context.Context) error {
	held, err := f.config.Log.Holds(ctx, f.at)
	if err == nil && !held {
		return protocol.Unavailable.Errorf("the store no longer holds the stream's place; resume from the last cursor")
	}
	return err
}

func (f *follower) pass(ctx context.Context, e event.Entry) error {
	included, err := f.Includes(e)
	switch f.at = e.Point; {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil || !included:
		return err
	case e.IsGap():
		return f.active(true)
	}
	envelope := f.config.Log.Envelope(e)
	if err := f.tell(protocol.Notice{Kind: protocol.EventNotice, Event: &envelope, Missed: e.Position <= f.Missed}); err != nil {
		return err
	}
	f.handed(cmp.Or(f.Way, ByStream), envelope)
	return nil
}

func (f *follower) active(truncated bool) error {
	return f.tell(protocol.Notice{Kind: protocol.ActiveNotice, Truncated: truncated, HeartbeatMs: f.period.Milliseconds()})
}

func (f *follower) tell(notice protocol.Notice) error {
	notice.Cursor = f.cursor(f.at)
	err := f.send(notice)
	f.due = f.config.Clock.Now().Add(f.period)
	return err
}
