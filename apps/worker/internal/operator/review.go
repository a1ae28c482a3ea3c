//go:build unix

package operator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/admin"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
)

// Reply is an entry of the ledger.
type Reply struct {
	State reply.State `json:"state"` // of the first part that is not sent, if there is one
	Parts []Part      `json:"parts"`
}

// Part is one message of a reply.
type Part struct {
	State   reply.State `json:"state"`
	Message message.ID  `json:"message_id,omitzero"`
	Reason  string      `json:"reason,omitempty"`
	Text    string      `json:"text,omitempty"`
}

func describeReply(entry reply.Entry, withText bool) Reply {
	r := Reply{State: entry.State()}
	for _, p := range entry.Parts {
		part := Part{State: p.State, Message: p.Message, Reason: p.Reason}
		if withText {
			part.Text = p.Text
		}
		r.Parts = append(r.Parts, part)
	}
	return r
}

// Stuck is the state of a part that is sending, but whose outcome nobody will record.
const Stuck reply.State = "stuck"

// UnsettledPart is a part that may or may not be in Discord.
type UnsettledPart struct {
	EventID string    `json:"eventId"`
	Number  int       `json:"part"` // from 1
	Parts   int       `json:"parts"`
	Created time.Time `json:"created"`
	Link    string    `json:"link"` // to the question
	Part
}

// UnsettledParts returns the parts that are uncertain, stuck or on their way, the oldest first.
func (o *Installation) UnsettledParts(ctx context.Context, withText bool) ([]UnsettledPart, error) {
	entries, err := o.Store.UnsettledReplies(ctx)
	if err != nil {
		return nil, err
	}
	alive, err := o.workers(ctx)
	if err != nil {
		return nil, err
	}
	unsettled := []UnsettledPart{}
	for _, entry := range entries {
		guild, err := o.guildOf(ctx, entry.EventID)
		if err != nil {
			return nil, err
		}
		for i, p := range entry.Parts {
			if !p.Unsettled() {
				continue
			}
			d := UnsettledPart{
				EventID: entry.EventID, Number: i + 1, Parts: len(entry.Parts), Created: entry.Created,
				Link: link(guild, entry.Channel, entry.Message), Part: describeReply(entry, withText).Parts[i],
			}
			if p.State == reply.Sending && p.Abandoned(time.Now(), alive) {
				d.State, d.Reason = Stuck, reply.AbandonedReason
			}
			unsettled = append(unsettled, d)
		}
	}
	return unsettled, nil
}

// guildOf takes today's guild for a mention that cleanup has removed.
func (o *Installation) guildOf(ctx context.Context, eventID string) (message.ID, error) {
	if name, _, ok := inbox.ParseEventID(eventID); !ok || name != tool.MentionEvent {
		return 0, nil
	}
	entry, err := o.Log.Find(ctx, eventID)
	if errors.Is(err, event.ErrNotFound) {
		return o.Config.Scope.Guild, nil
	}
	if err != nil {
		return 0, err
	}
	payload, err := payloadOf(entry)
	return payload.Guild, err
}

// workers returns a test of whether a worker may be running. A store that is not shared has no roll, and
// only the worker that answers in the state folder is running.
func (o *Installation) workers(ctx context.Context) (alive func(worker string) bool, err error) {
	if shared, ok := o.Store.(lease.Store); ok {
		roll, err := shared.Roll(ctx)
		return func(worker string) bool { return lease.MayBeAlive(roll, worker) }, err
	}
	live, err := admin.Ask(ctx, o.Config.StateDir)
	if err != nil {
		running := !errors.Is(err, admin.ErrStopped) // one that answers badly or late is not gone
		return func(string) bool { return running }, nil
	}
	return func(worker string) bool { return worker == live.Run }, nil
}

// Decision is the result of a review.
type Decision struct {
	EventID  string `json:"eventId"`
	Number   int    `json:"part"` // from 1
	Reply    Reply  `json:"reply"`
	TextFree bool   `json:"text_free"`
	Retained bool   `json:"retained"` // only a retained event can be answered
	Warning  string `json:"warning,omitempty"`
}

// Confirm records that the part in doubt is in Discord.
func (o *Installation) Confirm(ctx context.Context, id string) (Decision, error) {
	d, _, err := o.decide(ctx, id, reply.Confirm)
	return d, err
}

// Release allows another try at a part that is in doubt or has failed.
func (o *Installation) Release(ctx context.Context, id string) (Decision, error) {
	alive, err := o.workers(ctx)
	if err != nil {
		return Decision{}, err
	}
	d, was, err := o.decide(ctx, id, reply.Release)
	switch {
	case !was.MayArrive(time.Now(), alive):
	case was.State == reply.Sending:
		d.Warning = "the sender may still be alive, and its message may yet arrive; look in Discord again in a minute, before the agent retries"
	default:
		d.Warning = "the attempt was made seconds ago, and its message may yet arrive; look in Discord again in a minute, before the agent retries"
	}
	return d, err
}

// decide needs no wake-up: a worker reads the ledger anew for each call.
func (o *Installation) decide(ctx context.Context, given string, rule func(context.Context, reply.Store, string) (reply.Verdict, error)) (Decision, reply.Part, error) {
	for _, id := range eventIDs(given) {
		_, lookup := o.Log.Find(ctx, id)
		if lookup != nil && !errors.Is(lookup, event.ErrNotFound) {
			return Decision{}, reply.Part{}, lookup
		}
		verdict, err := rule(ctx, o.Store, id)
		d := Decision{EventID: id, Number: verdict.Index + 1, Reply: describeReply(verdict.Entry, false), Retained: lookup == nil}
		d.TextFree = verdict.Entry.TextFree()
		switch {
		case errors.Is(err, reply.ErrNotFound):
			continue
		case errors.Is(err, reply.ErrNothingToReview) && d.Reply.State == reply.Failed:
			err = fmt.Errorf("the reply to %s was refused by Discord, so it cannot be there; `"+program.Name()+" review release %[1]s` allows another try", id)
		case errors.Is(err, reply.ErrNothingToReview):
			err = fmt.Errorf("the reply to %s is %s, so there is nothing to review; see `"+program.Name()+" review list`", id, d.Reply.State)
		}
		return d, verdict.Was, err
	}
	return Decision{}, reply.Part{}, fmt.Errorf("no reply to %q is on record; see `"+program.Name()+" review list`", given)
}
