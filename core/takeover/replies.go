package takeover

import (
	"errors"
	"fmt"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
)

func (p *plan) takeReplies(rows []Reply) error {
	events := map[string]*inherited{}
	for _, e := range p.events {
		events[e.ID] = e
	}
	for _, row := range rows {
		part, err := row.part()
		_, asked, ok := inbox.ParseEventID(row.EventID)
		if !ok {
			err = errors.New("that is not an eventId")
		}
		if err != nil {
			return fmt.Errorf("%w: the reply to %.80q: %w", ErrDamaged, row.EventID, err)
		}
		// Without its event the channel is unknown, and the entry stays as long as the next event will.
		question := reply.Question{EventID: row.EventID, Position: event.Position(len(p.events) + 1), Message: asked}
		created := p.Now
		if e := events[row.EventID]; e != nil {
			question.Position, question.Channel, created = e.Position, e.payload.Channel, e.Recorded
		}
		p.replies = append(p.replies, reply.Entry{Question: question, Text: row.Text, Parts: []reply.Part{part}, Created: created})
	}
	return nil
}

// part is the whole reply, since discord-mcp splits none. It is never pending, so it is never sent.
func (r Reply) part() (part reply.Part, err error) {
	part.Text = r.Text
	switch r.State {
	case "sent":
		if part.State = reply.Sent; r.Message != "" {
			part.Message, err = message.ParseID(r.Message)
		}
	case "failed":
		part.State, part.Reason = reply.Failed, "discord-mcp recorded that the send failed"
	case "sending":
		part.State, part.Reason = reply.Uncertain, "discord-mcp stopped while it was sending"
	case "uncertain":
		part.State, part.Reason = reply.Uncertain, "discord-mcp could not tell whether it was sent"
	default:
		err = errors.New("its state is unknown")
	}
	return part, err
}
