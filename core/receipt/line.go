package receipt

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/report"
)

const savedLine = "No agent is listening right now. Your messages are saved."

func (s *service) nextLine() request {
	if len(s.refused) > 0 {
		reason := slices.Min(slices.Collect(maps.Keys(s.refused)))
		return func(ctx context.Context) error { return s.explain(ctx, reason) }
	}
	for _, it := range slices.Backward(s.Items) {
		if it.wanted == waiting && s.waits(it) && !s.conversation(it.Channel).Told && s.fresh(it.Written) {
			return func(ctx context.Context) error { return s.reassure(ctx, it) }
		}
	}
	return nil
}

// reassure tells a conversation that its waiting messages are saved.
func (s *service) reassure(ctx context.Context, it *item) error {
	c := s.conversation(it.Channel)
	c.Told = true
	again, err := s.say(ctx, message.Outgoing{Channel: it.Channel, Text: savedLine, Nonce: "w" + it.Message.String()})
	c.Told = !again
	return err
}

// explain says why a message was refused.
func (s *service) explain(ctx context.Context, reason inbox.Reason) error {
	r, before := s.refused[reason], s.Explained[reason]
	// History may show a message again that counted when it came, and would not today.
	recorded, err := s.recorded(ctx, r.message)
	if err != nil {
		return err
	}
	if !recorded && s.owesLine(reason, r) {
		s.Explained[reason] = later(s.Discord.Now(), r.written).Truncate(time.Millisecond)
		text := "Your message did not reach the agent (" + report.Hint(reason) + ")."
		again, err := s.say(ctx, message.Outgoing{Channel: r.channel, Text: text, Nonce: "r" + r.message.String()})
		if again {
			s.Explained[reason] = before
			return err
		}
	}
	delete(s.refused, reason)
	return nil
}

func (s *service) recorded(ctx context.Context, id message.ID) (bool, error) {
	for _, eventID := range inbox.EventIDs(id) {
		if _, err := s.Log.Find(ctx, eventID); !errors.Is(err, event.ErrNotFound) {
			return err == nil, err
		}
	}
	return false, nil
}

// say saves the board, in which the caller has noted the line, and sends it. again says that the line cannot have
// arrived and deserves another try. A line references nothing, or it would be taken for the reply.
func (s *service) say(ctx context.Context, line message.Outgoing) (again bool, err error) {
	s.dirty, line.Quiet = true, true
	if err := s.save(ctx); err != nil {
		return true, err
	}
	fault := s.call(ctx, &s.lineTries, func(ctx context.Context) error {
		_, err := s.Discord.Send(ctx, line)
		return err
	})
	again = fault != nil && (fault.Kind == message.Unreached || fault.Kind == message.RateLimited) && s.lineTries < maxTries
	if s.dirty = again; !again {
		s.lineTries = 0
	}
	return again, nil
}
