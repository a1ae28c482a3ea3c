package inbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/internal/retry"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

const placeAttempts = 7 // about 13 s

// Record admits messages and commits their events, in order. When it returns nil each message is in
// the log, has been refused, or is covered by a gap. A message seen twice is one event.
func (in *Inbox) Record(ctx context.Context, messages []message.Message) error {
	var admitted []message.Message
	for _, m := range messages {
		reason := in.config.Scope.Judge(m)
		if reason == UnknownPlace {
			var err error
			if m.Place, err = in.place(ctx, m); err != nil {
				return err
			}
			reason = in.config.Scope.Judge(m)
		}
		if reason != "" {
			in.refuse(m, reason)
			continue
		}
		admitted = append(admitted, m)
	}
	if len(admitted) == 0 {
		return nil
	}

	in.turn <- struct{}{}
	defer func() { <-in.turn }()
	admitted, events, err := in.ration(ctx, admitted)
	if err != nil || len(events) == 0 {
		return err
	}
	outcomes, err := in.config.Log.AppendAll(ctx, events)
	if err != nil {
		return err
	}
	for i, outcome := range outcomes {
		switch outcome {
		case event.Recorded:
			in.config.Logger.Debug("event recorded", "event", events[i].ID)
		case event.TooOld:
			in.refuse(admitted[i], TooOld)
		case event.Full:
			return event.ErrFull
		}
	}
	return nil
}

// ration returns the messages that may take up room, with their events.
func (in *Inbox) ration(ctx context.Context, messages []message.Message) (kept []message.Message, events []event.Event, err error) {
	wanted := map[string]bool{}
	for _, m := range messages {
		e, err := in.config.Scope.event(m)
		if err != nil {
			return nil, nil, err
		}
		if _, asked := wanted[e.Name]; !asked && in.config.Wanted != nil {
			if wanted[e.Name], err = in.config.Wanted(ctx, e.Name); err != nil {
				return nil, nil, err
			}
		}
		if in.config.Wanted != nil && !wanted[e.Name] {
			in.refuse(m, NoSubscriber)
			continue
		}
		kept, events = append(kept, m), append(events, e)
	}
	return kept, events, nil
}

// place asks Discord where a message was written. If Discord cannot say, the place stays unknown;
// the message may have been an event, so subscribers get a gap.
func (in *Inbox) place(ctx context.Context, m message.Message) (message.Place, error) {
	for n := 1; ; n++ {
		place, err := in.config.Locator.Place(ctx, m.Channel)
		if err == nil {
			return place, nil
		}
		if fault := message.FaultOf(err); fault.Kind == message.Refused || n == placeAttempts {
			in.config.Logger.Warn("cannot tell where a message was written", "message", m.ID, "channel", m.Channel, "error", err)
			return message.Place{}, in.gapFor(ctx, m)
		}
		if err := clock.Sleep(ctx, in.config.Clock, retry.Backoff(n)); err != nil {
			return message.Place{}, fmt.Errorf("find where a message was written: %w", err)
		}
	}
}

func (in *Inbox) gapFor(ctx context.Context, m message.Message) (err error) {
	scope := in.config.Scope
	if scope.judgeDM(m) == "" {
		err = in.config.Log.AppendGap(ctx, tool.DMEvent)
	}
	if scope.Guild != 0 && scope.judgeMention(m) == "" {
		err = errors.Join(err, in.config.Log.AppendGap(ctx, tool.MentionEvent))
	}
	return err
}
