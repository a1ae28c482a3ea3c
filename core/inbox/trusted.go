package inbox

import (
	"context"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	// missedSpan is how far back a new trusted stream looks for events that nobody has answered.
	missedSpan = time.Hour

	// Counting the events that are older than that reads this many entries on each side of the span's start.
	countedEntries = 1000
	mostLeft       = 100
)

// Trusted streams events to an agent that has a shell and acknowledges nothing. So only the author's
// events pass, and those of people named in Scope.MentionAuthors, and none that is answered. An empty name
// means both event types.
//
// A stream without a cursor takes maxAgeMs for the time that its reader has waited. It begins with the events
// that were written in the past hour or recorded during that wait, marked as missed, and its first notice
// counts the older ones. One whose cursor the log no longer holds reports a loss, and begins again at the
// same hour. A reader resumes with a [Bookmark].
type Trusted struct {
	Desk Desk
	Feed *feed.Service
}

// Stream implements [protocol.Streamer].
func (t Trusted) Stream(ctx context.Context, _ protocol.Caller, params protocol.StreamParams, send func(protocol.Notice) error) error {
	s := &trustedStream{Desk: t.Desk, names: []string{params.Name}, recall: t.Desk.Ledger.Recall()}
	if params.Name == "" {
		s.names = []string{tool.DMEvent, tool.MentionEvent}
	}
	if err := s.open(ctx, params); err != nil {
		return err
	}
	course := feed.Course{
		Names: s.names, Start: s.start, Missed: event.Position(s.backlog.MissedThrough), HeartbeatMs: params.HeartbeatMs,
		Includes: func(e event.Entry) (bool, error) { return s.includes(ctx, e) },
		Way:      feed.ByChannel,
	}
	first := true
	return t.Feed.Follow(ctx, course, func(notice protocol.Notice) error {
		if first { // these travel with the first cursor, so that no reader can have it without them
			notice.Backlog, notice.Left, notice.MoreLeft = &s.backlog, s.left, s.moreLeft
			first = false
		}
		if notice.Event != nil && notice.Event.Timestamp.Before(s.backlog.MissedBefore) {
			notice.Missed = true
		}
		return send(notice)
	})
}

type trustedStream struct {
	Desk
	names  []string
	recall *reply.Recall

	start    event.Start
	backlog  protocol.Backlog
	left     int
	moreLeft bool
}

// open finds where the stream starts, and what its backlog is.
func (s *trustedStream) open(ctx context.Context, params protocol.StreamParams) error {
	now := need.Clock(s.Clock).Now()
	replay, err := event.ParseReplay(params.Cursor, params.MaxAgeMs, now)
	if err != nil {
		return err
	}
	began := now
	if params.MaxAgeMs != nil {
		began = replay.NotBefore
	}
	s.backlog.Since = now.Add(-max(missedSpan, now.Sub(began)))
	if replay.Cursor == nil {
		s.backlog.MissedBefore = s.backlog.Since
		if err := s.beginBacklog(ctx); err != nil {
			return err
		}
		return s.countLeft(ctx, began)
	}

	if params.Backlog != nil {
		s.backlog = *params.Backlog
	}
	if s.start, err = s.Log.Resume(ctx, event.Replay{Cursor: replay.Cursor}, event.Selection{}); err != nil {
		return err
	}
	intact := !s.start.Truncated
	end := event.Point{Position: event.Position(s.backlog.MissedThrough), Check: s.backlog.MissedCheck}
	if intact && s.start.Position < end.Position { // a restore may have spared the cursor, but not the backlog
		intact, err = s.Log.Holds(ctx, end)
	}
	if intact || err != nil {
		return err
	}
	// After a restore, backfill records anew what the reader may have had, so positions no longer tell what is old.
	s.backlog = protocol.Backlog{Since: s.backlog.Since, MissedBefore: s.Ledger.SureSince(), Rewound: true}
	s.start.Truncated = true
	return s.beginBacklog(ctx)
}

// beginBacklog makes the backlog all that the log has recorded since its start.
func (s *trustedStream) beginBacklog(ctx context.Context) (err error) {
	if s.start.Point, err = s.Log.Seek(ctx, s.backlog.Since); err != nil {
		return err
	}
	bounds, err := s.Log.Bounds(ctx)
	s.backlog.MissedThrough, s.backlog.MissedCheck = int64(bounds.Head.Position), bounds.Head.Check
	return err
}

// countLeft counts the unanswered events that are too old to offer. An old message that was recorded within
// the span is left only if this count has covered it, and never if the reader was already waiting.
func (s *trustedStream) countLeft(ctx context.Context, began time.Time) error {
	at := event.Point{Position: max(s.start.Position-countedEntries, 0)}
	end := min(s.start.Position+countedEntries, event.Position(s.backlog.MissedThrough))
	for first := true; at.Position < end; first = false {
		page, err := s.Log.Read(ctx, at)
		if err != nil || len(page.Entries) == 0 {
			return err
		}
		if first {
			s.moreLeft = page.Floor.Position < at.Position
		}
		for _, e := range page.Entries {
			inSpan := e.Position > s.start.Position
			if e.Position > end || inSpan && !e.Recorded.Before(began.Truncate(time.Millisecond)) {
				return nil
			}
			at, s.backlog.LeftThrough = e.Point, int64(e.Position)
			if inSpan && !e.Time.Before(s.backlog.Since) {
				continue
			}
			if err := s.countIfUnanswered(ctx, e); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *trustedStream) countIfUnanswered(ctx context.Context, e event.Entry) error {
	if _, trusted := s.trusted(e); !trusted {
		return nil
	}
	if s.left == mostLeft {
		s.moreLeft = true
		return nil
	}
	answered, err := s.Ledger.Attempted(ctx, e.ID)
	if !answered {
		s.left++
	}
	return err
}

func (s *trustedStream) includes(ctx context.Context, e event.Entry) (bool, error) {
	if e.IsGap() {
		return slices.Contains(s.names, e.Name), nil
	}
	payload, trusted := s.trusted(e)
	if !trusted || s.tooOld(e) {
		return false, nil
	}
	answered, err := s.recall.Answered(ctx, reply.Question{EventID: e.ID, Channel: payload.Channel, Message: payload.Message})
	return !answered, err
}

// tooOld holds only for events of which the reader has been told, by a count or as a loss.
func (s *trustedStream) tooOld(e event.Entry) bool {
	b := s.backlog
	return e.Time.Before(b.Since) && (int64(e.Position) <= b.LeftThrough || b.Rewound && e.Time.Before(b.MissedBefore))
}

// trusted reads an entry, and reports whether it is an event of this stream's types by a trusted person.
func (s *trustedStream) trusted(e event.Entry) (Payload, bool) {
	if e.IsGap() || !slices.Contains(s.names, e.Name) {
		return Payload{}, false
	}
	payload, ok := s.Scope.authorized(e.Event)
	return payload, ok && s.Scope.trusts(payload.Author)
}
