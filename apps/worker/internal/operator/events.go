//go:build unix

package operator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/admin"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// Event is what became of one message, or a gap in the log.
type Event struct {
	ID              string        `json:"eventId,omitempty"`
	Gap             bool          `json:"gap,omitempty"`
	Name            string        `json:"name"`
	Written         time.Time     `json:"timestamp"`
	Recorded        time.Time     `json:"recorded"`
	Author          message.ID    `json:"author_id,omitzero"`
	Link            string        `json:"link,omitempty"`
	Authorized      bool          `json:"authorized"` // by today's settings
	Text            string        `json:"text,omitempty"`
	Trigger         inbox.Trigger `json:"trigger,omitempty"`
	*message.Extras               // like Text, only on request
	Deliveries      []Delivery    `json:"deliveries"`
	Taken           bool          `json:"taken"` // by any agent
	TakenBy         []feed.Way    `json:"taken_by,omitempty"`
	Reply           *Reply        `json:"reply"`
	Said            []Said        `json:"said,omitempty"` // only of one event that was asked for
}

// Feeds returns the ways, other than a webhook, by which agents got the event.
func (e Event) Feeds() []feed.Way {
	return slices.DeleteFunc(slices.Clone(e.TakenBy), func(way feed.Way) bool { return way == report.ByWebhook })
}

// records is where the fate of events is written down.
type records struct {
	subscriptions []subscription.Subscription
	trail         report.Trail
}

func (o *Installation) recordsThrough(ctx context.Context, p event.Position) (known records, err error) {
	if known.subscriptions, err = o.Subscriptions.Settled(ctx, p); err != nil {
		return known, err
	}
	live, _ := admin.Ask(ctx, o.Config.StateDir) // without an answer, the stored trail is all that is known
	known.trail, err = report.ReadTrail(ctx, o.Store, live.Unsaved)
	return known, err
}

// Delivery is an event's fate with one subscription.
type Delivery struct {
	Subscription string               `json:"subscription"`
	Host         string               `json:"host"`
	Outcome      subscription.Outcome `json:"outcome"`
	// Reason is why the event was given up, or why the subscription is failing while it is pending.
	Reason  protocol.Reason `json:"reason,omitempty"`
	Status  int             `json:"http_status,omitempty"`
	GivenUp time.Time       `json:"given_up,omitzero"`
}

// Events returns the latest entries of the log, the oldest first.
func (o *Installation) Events(ctx context.Context, limit int, withText bool) ([]Event, error) {
	bounds, err := o.Log.Bounds(ctx)
	if err != nil {
		return nil, err
	}
	_, entries, err := o.Store.Read(ctx, max(bounds.Head.Position-event.Position(limit), 0), limit)
	if err != nil {
		return nil, err
	}
	known, err := o.recordsThrough(ctx, bounds.Head.Position)
	events := make([]Event, len(entries))
	for i := 0; err == nil && i < len(entries); i++ {
		events[i], err = o.describeEvent(ctx, entries[i], known, withText)
	}
	return events, err
}

// Event returns one event by its eventId or its message's id.
func (o *Installation) Event(ctx context.Context, id string, withText bool) (Event, error) {
	entry, err := o.findEvent(ctx, id)
	if err != nil {
		return Event{}, err
	}
	known, err := o.recordsThrough(ctx, entry.Position)
	if err != nil {
		return Event{}, err
	}
	e, err := o.describeEvent(ctx, entry, known, withText)
	if err == nil {
		e.Said, err = o.saidBeside(ctx, e.ID, withText && e.Authorized)
	}
	return e, err
}

func (o *Installation) findEvent(ctx context.Context, given string) (event.Entry, error) {
	for _, id := range eventIDs(given) {
		if entry, err := o.Log.Find(ctx, id); !errors.Is(err, event.ErrNotFound) {
			return entry, err
		}
		if entries, err := o.entriesOf(ctx, id); err == nil && slices.ContainsFunc(entries, inReview) {
			return event.Entry{}, fmt.Errorf("%s is past retention, but what was said to it is still in `"+program.Name()+" review list`", id)
		}
	}
	if _, _, ok := inbox.ParseEventID(eventIDs(given)[0]); !ok {
		return event.Entry{}, fmt.Errorf("%q is not an eventId, nor a Discord message's id or link; see `"+program.Name()+" events list`", given)
	}
	return event.Entry{}, fmt.Errorf("the log has no event %q: the message was refused, has not been seen yet, or is past retention; "+
		"`"+program.Name()+" status` counts refusals by their reason", given)
}

func inReview(e reply.Entry) bool { return e.Unsettled() && e.Kept() }

func (o *Installation) describeEvent(ctx context.Context, entry event.Entry, known records, withText bool) (Event, error) {
	selection, refusal := o.Catalog.Select(o.Config.Owner, entry.Name, nil)
	e := Event{
		ID: entry.ID, Gap: entry.IsGap(), Name: entry.Name, Written: entry.Time, Recorded: entry.Recorded,
		Authorized: refusal == nil && selection.Includes(entry), Deliveries: []Delivery{},
	}
	if e.Gap {
		return e, nil
	}
	payload, err := payloadOf(entry)
	if err != nil {
		return e, err
	}
	e.Author, e.Link = payload.Author, link(payload.Guild, payload.Channel, payload.Message)
	e.Trigger = payload.Trigger
	if withText = withText && e.Authorized; withText {
		e.Text, e.Extras = payload.Text, payload.Extras
	}

	e.Taken, e.TakenBy = known.trail.Taken.Has(entry.Position), known.trail.TakenBy(entry.Position)
	fates, err := o.Subscriptions.Fates(ctx, known.subscriptions, entry)
	if err != nil {
		return e, err
	}
	for _, fate := range fates {
		d := Delivery{
			Subscription: fate.Subscription.ID, Host: hostOf(fate.Subscription.URL), Outcome: fate.Outcome,
			Reason: fate.GiveUp.Reason, Status: fate.GiveUp.Status, GivenUp: fate.GiveUp.Time,
		}
		if fate.Outcome == subscription.Pending {
			d.Reason = fate.Subscription.Progress.LastError
		}
		if fate.Outcome == subscription.Delivered && !slices.Contains(e.TakenBy, report.ByWebhook) {
			e.Taken, e.TakenBy = true, append(e.TakenBy, report.ByWebhook)
		}
		e.Deliveries = append(e.Deliveries, d)
	}

	answer, err := o.Store.Reply(ctx, entry.ID)
	if errors.Is(err, reply.ErrNotFound) {
		return e, nil
	}
	e.Reply = new(describeReply(answer, withText))
	return e, err
}

func payloadOf(entry event.Entry) (payload inbox.Payload, _ error) {
	if json.Unmarshal(entry.Data, &payload) != nil { // its error could quote the text
		return payload, fmt.Errorf("the stored data of %q is damaged", entry.ID)
	}
	return payload, nil
}
