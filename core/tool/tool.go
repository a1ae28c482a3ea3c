// Package tool holds what an agent can do with an event, which is to read its conversation and its files and to
// answer in it, and the policies that narrow that. No request here can name a destination.
//
// This package is for users of the library.
package tool

import (
	"cmp"
	"context"

	"github.com/earshot-mcp/earshot/core/message"
)

// The event types of the inbox.
const (
	DMEvent      = "message.created"
	MentionEvent = "message.mentioned"
)

const (
	defaultLimit = 20
	maxLimit     = 30
)

// Backend carries out the tools. A refusal is a *Refusal; the text of any other error is not for
// the agent.
type Backend interface {
	// Locate says where an event came from.
	Locate(ctx context.Context, eventID string) (Origin, error)
	Context(ctx context.Context, request ContextRequest) (Conversation, error)
	Reply(ctx context.Context, request ReplyRequest) (Receipt, error)
}

// Origin is the conversation of an event.
type Origin struct {
	Name    string     `json:"name"`
	Channel message.ID `json:"channel_id"`
	Guild   message.ID `json:"guild_id,omitzero"`
}

// ContextRequest holds the arguments of the context tools.
type ContextRequest struct {
	EventID string `json:"event_id"`
	// Limit is a float because JSON does not tell 20 from 20.0.
	Limit *float64 `json:"limit,omitempty"`
}

// Validate returns a Refusal unless the request is well formed.
func (r ContextRequest) Validate() error {
	if n := r.Count(); n < 1 || n > maxLimit || r.Limit != nil && *r.Limit != float64(n) {
		return Refuse(ValidationFailed, "limit must be a whole number from 1 to %d", maxLimit)
	}
	return validateID(r.EventID)
}

// Count is the number of messages asked for.
func (r ContextRequest) Count() int {
	if r.Limit == nil {
		return defaultLimit
	}
	return int(*r.Limit)
}

// ReplyRequest holds the arguments of the reply tools.
type ReplyRequest struct {
	EventID string `json:"event_id"`
	Content string `json:"content"`
}

// Validate returns a Refusal unless the request is well formed.
func (r ReplyRequest) Validate() error {
	return cmp.Or(validateContent(r.Content, false), validateID(r.EventID))
}

// Status is what became of something that was said.
type Status string

// The statuses.
const (
	Sent        Status = "sent"         // Discord confirmed every part
	Failed      Status = "failed"       // Discord refused a part for good
	NeedsReview Status = "needs_review" // a part may or may not have arrived

	Pending  Status = "pending"  // an ask waits for its click, or there is no progress message yet
	Answered Status = "answered" // the author chose
	Expired  Status = "expired"  // an ask ran out or was withdrawn, which is no yes
)

// Receipt is the result of the tools that send.
type Receipt struct {
	Status       Status       `json:"status"`
	MessageID    *message.ID  `json:"message_id"` // of the first part
	MessageIDs   []message.ID `json:"message_ids"`
	Channel      message.ID   `json:"channel_id"`
	Reconciled   bool         `json:"reconciled,omitempty"` // known from evidence, not from Discord's answer
	Reason       string       `json:"reason,omitempty"`
	RecoveryHint string       `json:"recovery_hint,omitempty"`
	Repeated     bool         `json:"repeated,omitempty"` // this is the record of an earlier call
	Choice       string       `json:"choice,omitempty"`   // the label that was clicked, with Answered
}

func validateID(eventID string) error {
	if eventID == "" {
		return Refuse(ValidationFailed, "event_id is required: it is the eventId of the event")
	}
	return nil
}
