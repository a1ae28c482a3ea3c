package tool

import (
	"fmt"

	"github.com/earshot-mcp/earshot/core/message"
)

// Code names a reason to refuse a tool call. It is an error itself, so
// errors.Is(err, tool.ReplyChanged) works.
type Code string

// The codes.
const (
	ValidationFailed     Code = "VALIDATION_FAILED"
	DispatchModeMismatch Code = "DISPATCH_MODE_MISMATCH"
	EventNotFound        Code = "EVENT_NOT_FOUND"
	ReplyChanged         Code = "REPLY_CHANGED"
	ScopeRejected        Code = "SCOPE_REJECTED"
	GuildNotAllowed      Code = "GUILD_NOT_ALLOWED"
	GuildScopeUnresolved Code = "GUILD_SCOPE_UNRESOLVED"
	WritePreview         Code = "WRITE_PREVIEW"
	RateLimited          Code = "RATE_LIMITED"
	DiscordUnavailable   Code = "DISCORD_UNAVAILABLE"
	WorkerUnavailable    Code = "WORKER_UNAVAILABLE"
	AttachmentNotFound   Code = "ATTACHMENT_NOT_FOUND"
	AttachmentTooLarge   Code = "ATTACHMENT_TOO_LARGE"
	LimitReached         Code = "LIMIT_REACHED"
	AlreadyAnswered      Code = "ALREADY_ANSWERED"
)

func (c Code) Error() string { return string(c) }

const (
	repeatHint  = "Wait a moment and repeat the identical call; it cannot send anything twice."
	changedHint = "An event takes one reply, and a key one message. Repeat the call with the original text, files and choices " +
		"to learn its status. A further message needs a new key."
)

var advice = map[Code]struct {
	retriable bool
	hint      string
}{
	ValidationFailed:     {false, "Correct the arguments and call again."},
	DispatchModeMismatch: {false, "Nothing was done. Call the dispatcher that mcp_tools_search gives for this tool."},
	EventNotFound:        {false, "Use the exact eventId of a delivered event. Events past retention cannot be used."},
	ReplyChanged:         {false, changedHint},
	ScopeRejected:        {false, "The owner's settings do not allow this call. Leave it to the owner."},
	GuildNotAllowed:      {false, "Only the owner can add the guild to ALLOWED_GUILDS."},
	GuildScopeUnresolved: {false, "Only the owner can allow DMs, by setting MCP_ALLOW_USER_SCOPED=true."},
	WritePreview:         {false, "Nothing was sent or recorded. Only the owner can set MCP_WRITE_MODE=allow."},
	AttachmentNotFound:   {false, "Take attachment_id and message_id from the event or its context. If the file is gone, ask for it again."},
	AttachmentTooLarge:   {false, "Ask the sender for a smaller file, or for the part that matters."},
	LimitReached:         {false, "Nothing was sent. Put what is left into the reply, or wait until the hour has passed."},
	AlreadyAnswered:      {false, "The event has its reply, so it shows no more progress. To say more, post a message."},
	RateLimited:          {true, repeatHint},
	DiscordUnavailable:   {true, repeatHint},
	WorkerUnavailable:    {true, repeatHint + " If it goes on failing, the owner should check that Earshot's worker runs."},
}

// Refusal is a refused tool call, fit to show to the agent.
type Refusal struct {
	Code         Code     `json:"code"`
	Message      string   `json:"message"`
	Retriable    bool     `json:"retriable"`
	RecoveryHint string   `json:"recovery_hint"`
	Preview      *Preview `json:"preview,omitempty"` // with WritePreview
}

// Preview is what would have been sent. Without an event it has no channel: it would have gone to the author's DM.
type Preview struct {
	EventID   string     `json:"event_id,omitempty"`
	Channel   message.ID `json:"channel_id,omitzero"`
	Content   string     `json:"content"`
	Key       string     `json:"key,omitempty"`
	*Enclosed            // nil if there is only text
}

// Enclosed is what a Preview has beside its text.
type Enclosed struct {
	Files   []string `json:"files,omitempty"` // their names
	Choices []string `json:"choices,omitempty"`
}

// Refuse returns a Refusal with the hint that belongs to its code.
func Refuse(code Code, format string, args ...any) *Refusal {
	return &Refusal{
		Code:         code,
		Message:      fmt.Sprintf(format, args...),
		Retriable:    advice[code].retriable,
		RecoveryHint: advice[code].hint,
	}
}

func (r *Refusal) Error() string { return r.Message }

// Unwrap returns the code.
func (r *Refusal) Unwrap() error { return r.Code }

// RefuseFault returns the refusal for a call to Discord that had no effect.
func RefuseFault(fault *message.Fault) *Refusal {
	if fault.Kind == message.RateLimited {
		return Refuse(RateLimited, "%v", fault)
	}
	refusal := Refuse(DiscordUnavailable, "%v", fault)
	if fault.Kind == message.Refused {
		refusal.Retriable, refusal.RecoveryHint = false, "Asking again gives the same answer until the owner mends the cause in Discord."
	}
	return refusal
}
