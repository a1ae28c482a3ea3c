package inbox

import (
	"context"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
)

// missedSpan is how far back a new trusted stream looks for events that nobody has answered.
const missedSpan = time.Hour

// Trusted streams events to an agent that has a shell and acknowledges nothing. So only the author's
// events pass, and those of people named in Scope.MentionAuthors; and a stream without a cursor
// begins with the unanswered events of the past hour, or of maxAgeMs if that is longer. An empty name
// means both event types.
type Trusted struct {
	Desk Desk
	Feed *feed.Service
}

// Stream implements [protocol.Streamer].
func (t Trusted) Stream(ctx context.Context, _ protocol.Caller, params protocol.StreamParams, send func(protocol.Notice) error) error {
	now := t.Desk.Clock.Now()
	replay, err := event.ParseReplay(params.Cursor, params.MaxAgeMs, now)
	if err != nil {
		return err
	}
	span := missedSpan
	if params.MaxAgeMs != nil {
		span = max(span, now.Sub(replay.NotBefore))
	}
	course := feed.Course{Way: feed.ByChannel, Names: []string{params.Name}, HeartbeatMs: params.HeartbeatMs}
	if params.Name == "" {
		course.Names = []string{tool.DMEvent, tool.MentionEvent}
	}
	if course.Start, err = t.Desk.Log.Resume(ctx, event.Replay{Cursor: replay.Cursor}, event.Selection{}); err != nil {
		return err
	}
	if replay.Cursor == nil {
		course.Missed = course.Start.Position
		if course.Start.Point, err = t.Desk.Log.Seek(ctx, now.Add(-span)); err != nil {
			return err
		}
	}
	course.Includes = func(e event.Entry) (bool, error) {
		switch {
		case !slices.Contains(course.Names, e.Name), e.Position <= course.Missed && now.Sub(e.Time) > span:
			return false, nil
		case e.IsGap():
			return true, nil
		case !t.Desk.Scope.trusts(e.Event):
			return false, nil
		}
		answered, err := t.Desk.Ledger.Attempted(ctx, e.ID)
		return !answered, err
	}
	return t.Feed.Follow(ctx, course, send)
}

func (s Scope) trusts(e event.Event) bool {
	payload, ok := s.authorized(e)
	return ok && (payload.Author == s.Author || slices.Contains(s.MentionAuthors, payload.Author))
}
