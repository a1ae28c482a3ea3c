package inbox

import (
	"context"
	"errors"
	"strings"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
)

// ParseEventID returns the event name and the message that an event id stands for.
func ParseEventID(eventID string) (name string, id message.ID, ok bool) {
	number, isDM := strings.CutPrefix(eventID, dmPrefix)
	if name, ok = tool.DMEvent, isDM; !isDM {
		name = tool.MentionEvent
		number, ok = strings.CutPrefix(eventID, mentionPrefix)
	}
	id, err := message.ParseID(number)
	return name, id, ok && err == nil
}

// Inherit returns the event for a payload that another program recorded, and whether this scope covers it.
func (s Scope) Inherit(p Payload) (e event.Event, authorized bool, err error) {
	if p.Message == 0 || p.Channel == 0 || p.Author == 0 || p.Timestamp.IsZero() {
		return e, false, errors.New("its payload lacks an id or the time")
	}
	m := message.Message{
		ID: p.Message, Channel: p.Channel, Time: p.Timestamp.Time, Text: p.Text, Reference: p.Reference, Attachments: p.AttachmentCount,
		Extras: p.Extras,
	}
	m.Author.ID, m.Author.Name = p.Author, p.AuthorName
	if p.Guild != 0 {
		m.Place = message.Place{Kind: message.InGuild, Guild: p.Guild}
	}
	then := s
	then.Bot = p.MentionedBot
	e, err = then.event(m, p.Trigger)
	_, authorized = s.authorized(e)
	return e, authorized, err
}

// orphan stands in for an event that was not found, if the ledger has inherited its reply without it.
// It returns missing otherwise.
func (d Desk) orphan(ctx context.Context, eventID string, missing error) (tool.Origin, reply.Orphan, error) {
	name, _, ok := ParseEventID(eventID)
	if !ok || !errors.As(missing, new(*tool.Refusal)) {
		return tool.Origin{}, reply.Orphan{}, missing
	}
	if err := (need.Fields{"Ledger": d.Ledger != nil}).Check("inbox.Desk"); err != nil {
		return tool.Origin{}, reply.Orphan{}, err
	}
	orphan, err := d.Ledger.Orphan(ctx, eventID)
	if errors.Is(err, reply.ErrNotFound) {
		return tool.Origin{}, orphan, missing
	}
	origin := tool.Origin{Name: name}
	if name == tool.MentionEvent {
		origin.Guild = d.Scope.Guild
	}
	return origin, orphan, err
}
