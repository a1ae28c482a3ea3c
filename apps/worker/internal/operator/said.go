//go:build unix

package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
)

// Subject names an entry of the ledger.
type Subject struct {
	EventID string    `json:"eventId"` // empty if it answers no event
	Kind    tool.Kind `json:"kind"`
	Key     string    `json:"key,omitempty"`
}

func subjectOf(entry reply.Entry) Subject {
	s := Subject{entry.EventID, cmp.Or(entry.Kind, tool.Reply), entry.Key}
	if s.Kind == tool.Progress { // its key is the ledger's own
		s.Key = ""
	}
	return s
}

// Name is the kind and the key, which is quoted because it is an agent's text.
func (s Subject) Name() string {
	noun := string(s.Kind)
	if s.Kind == tool.Notify {
		noun = "notification"
	}
	if s.Key == "" {
		return noun
	}
	return fmt.Sprintf("%s %q", noun, s.Key)
}

// Phrase names the entry in a sentence.
func (s Subject) Phrase() string {
	if s.EventID == "" {
		return "the " + s.Name()
	}
	return "the " + s.Name() + " to " + s.EventID
}

// Reply is an entry of the ledger, of any kind.
type Reply struct {
	State reply.State `json:"state"` // of the first part that is not sent, if there is one
	Parts []Part      `json:"parts"`
	Files []string    `json:"files,omitempty"` // their names, like text only on request
}

// Part is one message of an entry.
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
	if withText {
		for _, file := range entry.Files {
			r.Files = append(r.Files, file.Name)
		}
	}
	return r
}

// Said is a post, an ask or a progress line.
type Said struct {
	Subject
	Reply
	Outcome string `json:"outcome,omitempty"` // of an ask
	Choice  string `json:"choice,omitempty"`  // like text, only on request
}

// entriesOf returns an event's entries of all keys.
func (o *Installation) entriesOf(ctx context.Context, eventID string) ([]reply.Entry, error) {
	if keyed, ok := o.Store.(reply.KeyedStore); ok {
		return keyed.EntriesOf(ctx, eventID)
	}
	entry, err := o.Store.Reply(ctx, eventID)
	if errors.Is(err, reply.ErrNotFound) {
		return nil, nil
	}
	return []reply.Entry{entry}, err
}

// saidBeside returns what was said to an event beside its reply, the oldest first.
func (o *Installation) saidBeside(ctx context.Context, eventID string, withText bool) (all []Said, _ error) {
	entries, err := o.entriesOf(ctx, eventID)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.Key == "" {
			continue
		}
		said := Said{Subject: subjectOf(entry), Reply: describeReply(entry, withText)}
		switch ask := entry.Ask; {
		case entry.Kind != tool.Ask:
		case ask.Outcome == reply.Chosen:
			if said.Outcome = "answered"; withText && ask.Choice < len(ask.Choices) {
				said.Choice = ask.Choices[ask.Choice]
			}
		case ask.Outcome == reply.Lapsed || time.Now().After(ask.Expires):
			said.Outcome = "expired"
		case said.State == reply.Sent:
			said.Outcome = "pending"
		}
		all = append(all, said)
	}
	return all, nil
}
