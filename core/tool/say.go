package tool

import (
	"context"

	"github.com/earshot-mcp/earshot/core/message"
)

// Kind is a way to say something in Discord.
type Kind string

// The kinds.
const (
	Reply    Kind = "reply"    // the one answer to an event, and the only message that references it
	Post     Kind = "post"     // one more message, before or after the reply
	Progress Kind = "progress" // a status line, edited in place
	Ask      Kind = "ask"      // a question with buttons
	Notify   Kind = "notify"   // a message to the author's DM that answers nothing
)

// The limits of what is said.
const (
	MaxContent   = 16_000 // characters
	MaxKey       = 64     // characters
	MaxFiles     = 10
	MaxFileBytes = 10 << 20 // of all files together
	MaxChoices   = 5
	MaxLabel     = 80 // characters
)

// Speaker is a Backend that says more than a reply of text. Whatever wraps a Backend should pass the call on
// with [Say]. Errors are as for a Backend.
type Speaker interface {
	Say(ctx context.Context, request SayRequest) (Receipt, error)
}

// SayRequest holds the arguments of every tool that sends.
type SayRequest struct {
	Kind Kind `json:"kind"`
	// EventID chooses the conversation. A notification has none, and an ask may have none: they go to the author's DM.
	EventID string `json:"event_id,omitempty"`
	// Key tells posts, asks and notifications apart. A call with an earlier key is a repeat.
	Key     string         `json:"key,omitempty"`
	Content string         `json:"content,omitempty"`
	Files   []message.File `json:"files,omitempty"`

	Choices []string `json:"choices,omitempty"`
	// These are floats because JSON does not tell 20 from 20.0.
	WaitSeconds    *float64 `json:"wait_seconds,omitempty"`
	ExpiresSeconds *float64 `json:"expires_seconds,omitempty"`
}

// Say passes a reply of text to the backend's Reply, and all else to its Say. It refuses if there is none.
func Say(ctx context.Context, backend Backend, request SayRequest) (Receipt, error) {
	if request.Kind == Reply && len(request.Files) == 0 {
		return backend.Reply(ctx, ReplyRequest{EventID: request.EventID, Content: request.Content})
	}
	speaker, ok := backend.(Speaker)
	if !ok {
		return Receipt{}, Refuse(ScopeRejected, "this installation was built to send only replies of text")
	}
	return speaker.Say(ctx, request)
}
