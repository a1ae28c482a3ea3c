package inbox

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/internal/wake"
	"github.com/earshot-mcp/earshot/core/message"
)

// candidate is an admitted message and its event.
type candidate struct {
	Arrival
	event event.Event
}

// Recover records messages that were read from history, in order. When it returns no error each is in
// the log or has been refused; tooOld says that the age floor refused one. A message seen twice is one event.
// A *message.Fault says that a lookup failed, and that the messages should be brought again.
func (in *Inbox) Recover(ctx context.Context, messages []message.Message) (tooOld bool, err error) {
	return in.record(ctx, asWritten(messages), true)
}

// RecoverArrivals is Recover for messages among which there may be edits.
func (in *Inbox) RecoverArrivals(ctx context.Context, arrivals []Arrival) (tooOld bool, err error) {
	return in.record(ctx, arrivals, true)
}

// Lacks reports whether Recover would have a new event to record among the messages.
func (in *Inbox) Lacks(ctx context.Context, messages []message.Message) (bool, error) {
	var candidates []candidate
	for _, a := range asWritten(messages) {
		c, counts, err := in.admit(ctx, a, true)
		if err != nil {
			return false, err
		}
		if counts {
			candidates = append(candidates, c)
		}
	}
	candidates, err := in.wanted(ctx, candidates, true)
	for _, c := range candidates {
		if held, err := in.holds(ctx, c.event.ID); err != nil || !held {
			return true, err
		}
	}
	return false, err
}

// Gap tells the subscribers of an event type that messages were lost.
func (in *Inbox) Gap(ctx context.Context, name string) error {
	return in.config.Log.AppendGap(ctx, name)
}

// MakeRoom cleans up until the log can take an event, or returns event.ErrFull. It evicts nothing
// that is within retention.
func (in *Inbox) MakeRoom(ctx context.Context) error {
	for removed := 1; ; {
		full, err := in.config.Log.Full(ctx)
		if err != nil || !full {
			return err
		}
		if removed == 0 || in.config.Prune == nil {
			return event.ErrFull
		}
		if removed, err = in.config.Prune(ctx); err != nil {
			return err
		}
	}
}

// record judges messages in order, and commits together as many as it can.
func (in *Inbox) record(ctx context.Context, arrivals []Arrival, fromHistory bool) (tooOld bool, err error) {
	var admitted []candidate
	flush := func() error {
		old, err := in.keep(ctx, admitted, fromHistory)
		admitted, tooOld = nil, tooOld || old
		return err
	}
	for _, a := range arrivals {
		if in.config.Scope.mayFollow(a, admitted) {
			if err := flush(); err != nil {
				return false, err
			}
		}
		c, counts, err := in.admit(ctx, a, fromHistory)
		if err != nil {
			return false, err
		}
		if counts {
			admitted = append(admitted, c)
		}
	}
	err = flush()
	return tooOld, err
}

// keep commits the candidates that are wanted, within their quota and in order.
func (in *Inbox) keep(ctx context.Context, candidates []candidate, fromHistory bool) (tooOld bool, err error) {
	if candidates, err = in.wanted(ctx, candidates, fromHistory); err == nil {
		candidates, err = in.reportLate(ctx, candidates)
	}
	if err != nil || len(candidates) == 0 {
		return false, err
	}
	if err := wake.Take(ctx, in.turn); err != nil {
		return false, err
	}
	defer func() { <-in.turn }()
	if candidates, err = in.ration(ctx, candidates); err != nil {
		return false, err
	}
	if candidates, err = in.keepOrder(ctx, candidates); err != nil {
		return false, err
	}
	if err := in.noteThreads(ctx, candidates); err != nil {
		return false, err
	}
	for len(candidates) > 0 {
		outcomes, err := in.commit(ctx, candidates)
		if err == nil && !fromHistory {
			err = in.reportTooOld(ctx, candidates, outcomes)
		}
		if err != nil {
			return false, err
		}
		tooOld = tooOld || slices.Contains(outcomes, event.TooOld)
		full := slices.Index(outcomes, event.Full)
		if full < 0 {
			break
		}
		if err := in.MakeRoom(ctx); err != nil {
			return false, err
		}
		candidates = candidates[full:]
	}
	return tooOld, nil
}

func (in *Inbox) commit(ctx context.Context, candidates []candidate) ([]event.Outcome, error) {
	events := make([]event.Event, len(candidates))
	for i, c := range candidates {
		events[i] = c.event
	}
	outcomes, err := in.config.Log.AppendAll(ctx, events)
	if err != nil {
		return nil, err
	}
	for i, outcome := range outcomes {
		switch outcome {
		case event.Recorded:
			in.config.Logger.LogAttrs(ctx, slog.LevelDebug, "event recorded", slog.String("event", events[i].ID))
		case event.TooOld:
			in.refuse(candidates[i].Message, TooOld)
		}
	}
	return outcomes, nil
}

// admit returns the event for a message, if it counts.
func (in *Inbox) admit(ctx context.Context, a Arrival, fromHistory bool) (c candidate, counts bool, err error) {
	byGuest, hopeless := in.guests.judge(in.config.Scope, a)
	if hopeless {
		return c, false, nil
	}
	if a.Edit {
		if closed, err := in.closedToEdits(ctx, a.ID); err != nil || closed {
			return c, false, err
		}
	}
	q := inquiry{Inbox: in, Arrival: a, fromHistory: fromHistory, byGuest: byGuest}
	v, err := q.settle(ctx)
	if err != nil {
		return c, false, err
	}
	if v.reason != "" {
		in.guests.note(in.config.Scope, q.Arrival)
		if byGuest && v.reason.Unsettled() { // a gap has reported it, and each further edit would add another
			in.guests.put(a.ID, false)
		}
		if seenBefore := fromHistory || a.Edit; !seenBefore || !v.reason.Chatter() {
			in.refuse(q.Message, v.reason)
		}
		return c, false, nil
	}
	e, err := in.config.Scope.event(q.Message, v.trigger)
	return candidate{q.Arrival, e}, err == nil, err
}

func (in *Inbox) holds(ctx context.Context, eventID string) (bool, error) {
	_, err := in.config.Log.Find(ctx, eventID)
	if errors.Is(err, event.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
