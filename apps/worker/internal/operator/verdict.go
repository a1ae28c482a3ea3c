//go:build unix

package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/admin"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/reply"
)

// Decision is the result of a review.
type Decision struct {
	Subject
	Number   int    `json:"part"` // from 1
	Reply    Reply  `json:"reply"`
	TextFree bool   `json:"text_free"`
	Retained bool   `json:"retained"` // only a retained event can be answered; true if there is no event
	Warning  string `json:"warning,omitempty"`
}

// Confirm records that the part in doubt is in Discord. Either of id and key may be empty.
func (o *Installation) Confirm(ctx context.Context, id, key string) (Decision, error) {
	d, _, err := o.decide(ctx, id, key, reply.ConfirmEntry)
	if err == nil {
		// The worker may now delete a progress message. One that is not told does so later, so the verdict stands.
		_ = admin.Wake(ctx, o.Config.StateDir)
	}
	return d, err
}

// Release allows another try at a part that is in doubt or has failed.
func (o *Installation) Release(ctx context.Context, id, key string) (Decision, error) {
	alive, err := o.workers(ctx)
	if err != nil {
		return Decision{}, err
	}
	d, was, err := o.decide(ctx, id, key, reply.ReleaseEntry)
	switch {
	case !was.MayArrive(time.Now(), alive):
	case was.State == reply.Sending:
		d.Warning = "the sender may still be alive, and its message may yet arrive; look in Discord again in a minute, before the agent retries"
	default:
		d.Warning = "the attempt was made seconds ago, and its message may yet arrive; look in Discord again in a minute, before the agent retries"
	}
	return d, err
}

type rule func(context.Context, reply.Store, reply.Ref) (reply.Verdict, error)

// decide needs no wake-up: a worker reads the ledger anew for each call.
func (o *Installation) decide(ctx context.Context, id, key string, apply rule) (Decision, reply.Part, error) {
	list := "see `" + program.Name() + " review list`"
	if _, keyed := o.Store.(reply.KeyedStore); key != "" && !keyed {
		return Decision{}, reply.Part{}, errors.New("this store keeps only replies, which have no key; leave out --key")
	}
	for _, ref := range refs(id, key) {
		var lookup error
		if ref.EventID != "" {
			_, lookup = o.Log.Find(ctx, ref.EventID)
		}
		if lookup != nil && !errors.Is(lookup, event.ErrNotFound) {
			return Decision{}, reply.Part{}, lookup
		}
		verdict, err := apply(ctx, o.Store, ref)
		d := Decision{
			Subject: subjectOf(verdict.Entry), Number: verdict.Index + 1, Reply: describeReply(verdict.Entry, false),
			TextFree: verdict.Entry.TextFree(), Retained: lookup == nil,
		}
		switch {
		case errors.Is(err, reply.ErrNotFound):
			continue
		case errors.Is(err, reply.ErrNothingToReview) && d.Reply.State == reply.Failed:
			err = fmt.Errorf("%s was refused by Discord, so it cannot be there; `%s` allows another try", d.Phrase(), d.ReleaseCommand())
		case errors.Is(err, reply.ErrNothingToReview):
			err = fmt.Errorf("%s is %s, so there is nothing to review; %s", d.Phrase(), d.Reply.State, list)
		}
		return d, verdict.Was, err
	}
	switch {
	case key == "":
		return Decision{}, reply.Part{}, fmt.Errorf("no reply to %q is on record, and a post or an ask needs its --key; %s", id, list)
	case id == "":
		return Decision{}, reply.Part{}, fmt.Errorf("nothing without an event has the key %q, and a post needs its event's ID; %s", key, list)
	}
	return Decision{}, reply.Part{}, fmt.Errorf("nothing that was said to %q has the key %q; %s", id, key, list)
}

// ReleaseCommand spells out no key, since a shell might obey it.
func (s Subject) ReleaseCommand() string {
	command := program.Name() + " review release"
	if s.EventID != "" {
		command += " " + s.EventID
	}
	if s.Key != "" {
		command += " --key=KEY"
	}
	return command
}

// refs returns what the operator may mean. A key that cannot be typed may be given as [Subject.Name] shows it.
func refs(id, key string) (all []reply.Ref) {
	keys := []string{key}
	for _, quoted := range []string{key, `"` + key + `"`} {
		if plain, err := strconv.Unquote(quoted); err == nil && plain != "" {
			keys = append(keys, plain)
		}
	}
	for _, key := range slices.Compact(keys) {
		for _, id := range eventIDs(id) {
			all = append(all, reply.Ref{EventID: id, Key: key})
		}
	}
	return all
}
