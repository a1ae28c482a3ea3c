//go:build unix

package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/apps/worker/internal/admin"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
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
	r := Reply{State: reply.Sent}
	for _, p := range entry.Parts {
		if r.State == reply.Sent {
			r.State = p.State
		}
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

// Doubt is a part that may or may not be in Discord.
type Doubt struct {
	EventID string    `json:"eventId"`
	Number  int       `json:"part"` // from 1
	Parts   int       `json:"parts"`
	Created time.Time `json:"created"`
	Link    string    `json:"link"` // to the question
	Part
}

// Doubts returns the parts that are uncertain, stuck or on their way, the oldest first.
func (b *Bench) Doubts(ctx context.Context, withText bool) ([]Doubt, error) {
	entries, err := b.Store.UnsettledReplies(ctx)
	if err != nil {
		return nil, err
	}
	alive, err := b.workers(ctx)
	if err != nil {
		return nil, err
	}
	doubts := []Doubt{}
	for _, entry := range entries {
		guild, err := b.guildOf(ctx, entry.EventID)
		if err != nil {
			return nil, err
		}
		for i, p := range entry.Parts {
			if p.State != reply.Sending && p.State != reply.Uncertain {
				continue
			}
			d := Doubt{entry.EventID, i + 1, len(entry.Parts), entry.Created, link(guild, entry.Channel, entry.Message), describeReply(entry, withText).Parts[i]}
			if p.State == reply.Sending && (time.Now().After(p.Deadline) || !alive(p.Worker)) {
				d.State, d.Reason = Stuck, "the worker stopped or lost its store while it was sending"
			}
			doubts = append(doubts, d)
		}
	}
	return doubts, nil
}

// guildOf takes today's guild for a mention that cleanup has removed.
func (b *Bench) guildOf(ctx context.Context, eventID string) (message.ID, error) {
	if !strings.HasPrefix(eventID, mentionPrefix) {
		return 0, nil
	}
	entry, err := b.Log.Find(ctx, eventID)
	if errors.Is(err, event.ErrNotFound) {
		return b.Config.Scope.Guild, nil
	}
	if err != nil {
		return 0, err
	}
	payload, err := payloadOf(entry)
	return payload.Guild, err
}

// workers returns a test of whether a worker may be running. SQLite has no roll, so there any worker counts.
func (b *Bench) workers(ctx context.Context) (alive func(worker string) bool, err error) {
	if shared, ok := b.Store.(lease.Store); ok {
		roll, err := shared.Roll(ctx)
		return func(worker string) bool { return roll[worker] }, err
	}
	_, err = admin.Ask(ctx, b.Config.StateDir)
	running := !errors.Is(err, admin.ErrStopped) // one that answers badly or late is not gone
	return func(string) bool { return running }, nil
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
func (b *Bench) Confirm(ctx context.Context, id string) (Decision, error) {
	d, _, err := b.decide(ctx, id, reply.Confirm)
	return d, err
}

// Release allows another try at a part that is in doubt or has failed.
func (b *Bench) Release(ctx context.Context, id string) (Decision, error) {
	alive, err := b.workers(ctx)
	if err != nil {
		return Decision{}, err
	}
	d, was, err := b.decide(ctx, id, reply.Release)
	switch early := time.Now().Before(was.Deadline); {
	case was.State == reply.Sending && (early || alive(was.Worker)):
		d.Warning = "the sender may still be alive, and its message may yet arrive; look in Discord again in a minute, before the agent retries"
	case was.State == reply.Uncertain && early:
		d.Warning = "the attempt was made seconds ago, and its message may yet arrive; look in Discord again in a minute, before the agent retries"
	}
	return d, err
}

// decide needs no wake-up: a worker reads the ledger anew for each call.
func (b *Bench) decide(ctx context.Context, given string, rule func(context.Context, reply.Store, string) (reply.Verdict, error)) (Decision, reply.Part, error) {
	for _, id := range eventIDs(given) {
		_, lookup := b.Log.Find(ctx, id)
		if lookup != nil && !errors.Is(lookup, event.ErrNotFound) {
			return Decision{}, reply.Part{}, lookup
		}
		verdict, err := rule(ctx, b.Store, id)
		d := Decision{EventID: id, Number: verdict.Index + 1, Reply: describeReply(verdict.Entry, false), Retained: lookup == nil}
		d.TextFree = !slices.ContainsFunc(d.Reply.Parts, func(p Part) bool { return p.State != reply.Pending })
		switch {
		case errors.Is(err, reply.ErrNotFound):
			continue
		case errors.Is(err, reply.ErrNothingToReview) && d.Reply.State == reply.Failed:
			err = fmt.Errorf("the reply to %s was refused by Discord, so it cannot be there; `earshot-worker review release %[1]s` allows another try", id)
		case errors.Is(err, reply.ErrNothingToReview):
			err = fmt.Errorf("the reply to %s is %s, so there is nothing to review; see `earshot-worker review list`", id, d.Reply.State)
		}
		return d, verdict.Was, err
	}
	return Decision{}, reply.Part{}, fmt.Errorf("no reply to %q is on record; see `earshot-worker review list`", given)
}
