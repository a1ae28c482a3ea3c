package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/core/protocol"
)

// Earliest is the cursor before the oldest event that an Earshot server keeps. MaxAge bounds it like any other.
// Other servers may refuse it, as Earshot's first release does, with protocol.InvalidParams.
const Earliest = "earliest"

// Feed asks for events by push or poll, which need no callback and no store. The fields after Name are optional.
type Feed struct {
	Name string

	// Arguments is a JSON object.
	Arguments json.RawMessage
	// Cursor is that of the last Update that was handled. Empty begins now.
	Cursor string
	// MaxAge bounds how far back the replay from Cursor goes. It does not apply to reconnections.
	MaxAge *time.Duration
	// Mode is protocol.Push or protocol.Poll. Empty takes push if the catalog offers it, and otherwise poll.
	Mode string
}

// UpdateKind says what an Update reports.
type UpdateKind string

// The kinds of update.
const (
	// Started says that the server has accepted the feed: at first, and again after Interrupted.
	Started UpdateKind = "started"
	// Received carries an Event.
	Received UpdateKind = "received"
	// Skipped says that events may be missing at this point. Err is set if the server did not say so itself.
	Skipped UpdateKind = "skipped"
	// Advanced says only that the cursor has moved, by a heartbeat or a poll without events.
	Advanced UpdateKind = "advanced"
	// Interrupted carries a fault that may pass, in Err. The feed goes on by itself.
	Interrupted UpdateKind = "interrupted"
)

// Update is one step of a feed.
type Update struct {
	Kind UpdateKind
	// Cursor is where to resume once this update is handled. An application that stores it with each
	// update misses nothing. It is empty if the server has given none.
	Cursor string

	Mode  string // protocol.Push or protocol.Poll; empty until the catalog has been read
	Event Event
	Err   error
}

// The causes in an Update that do not come from the server.
var (
	// ErrSilent says that an answer or two heartbeats failed to come.
	ErrSilent = errors.New("the server has fallen silent")
	// ErrNoCursor says that a feed began anew, without what happened meanwhile.
	ErrNoCursor = errors.New("the server has given no cursor to resume from")
)

// TerminatedError says that the server has ended a feed that it had accepted.
type TerminatedError struct{ Cause *ServerError }

func (e *TerminatedError) Error() string {
	return fmt.Sprintf("the server has ended the subscription: %q", e.Cause.Message)
}

// Unwrap returns the cause.
func (e *TerminatedError) Unwrap() error { return e.Cause }

// FeedServer is a Server that can stream. When a context ends with the cause ErrSilent, the next
// request should take a new connection.
type FeedServer interface {
	Server
	// Stream sends events/stream, and returns when the server answers it, the link breaks or ctx ends.
	// Meanwhile it passes on that request's notifications, in order and one at a time. notify does not block.
	Stream(ctx context.Context, name string, params json.RawMessage, notify func(method string, params json.RawMessage)) error
	// Lasting reports whether an error is one of the transport's that waiting cannot mend.
	Lasting(err error) bool
}

// check returns the feed with its arguments compacted.
func (f Feed) check() (_ Feed, err error) {
	if f.Mode != "" && f.Mode != protocol.Push && f.Mode != protocol.Poll {
		return f, fmt.Errorf("the mode must be %q, %q or empty", protocol.Push, protocol.Poll)
	}
	if f.Arguments, err = compact(f.Arguments); err != nil {
		return f, err
	}
	return f, checkSpans(0, f.MaxAge)
}
