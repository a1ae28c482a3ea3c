package protocol

import (
	"context"
	"encoding/json"
	"time"
)

// The delivery modes that need no callback.
const (
	Poll = "poll"
	Push = "push"
)

// Feeds is the server side of events/poll and events/stream. Errors are as for [Events].
type Feeds interface {
	Poll(ctx context.Context, caller Caller, params PollParams) (PollResult, error)
	Streamer
}

// Streamer is the server side of events/stream.
type Streamer interface {
	// Stream calls send with an Active notice and then with all that follows, one at a time, until ctx
	// ends or send fails. It reads no further while send blocks. It always returns an error: one before
	// the first notice refuses the request, and an *Error after it terminates the stream.
	Stream(ctx context.Context, caller Caller, params StreamParams, send func(Notice) error) error
}

// Position is the params that say what a poll or a stream reads, and from where, as yet unchecked.
type Position struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Cursor    *string         `json:"cursor"`
	MaxAgeMs  *float64        `json:"maxAgeMs,omitempty"`
}

// PollParams are the params of events/poll.
type PollParams struct {
	Position
	MaxEvents *float64 `json:"maxEvents,omitempty"`
}

// PollResult is the result of events/poll.
type PollResult struct {
	Events     []Envelope `json:"events"`
	Cursor     string     `json:"cursor"`
	Truncated  bool       `json:"truncated"` // events were skipped before the first of Events
	HasMore    bool       `json:"hasMore"`
	NextPollMs int64      `json:"nextPollMs"`
}

// StreamParams are the params of events/stream.
type StreamParams struct {
	Position
	HeartbeatMs *float64 `json:"heartbeatMs,omitempty"`
	// Backlog is the latest one that a trusted stream gave with its cursor. Other streams ignore it.
	Backlog *Backlog `json:"backlog,omitempty"`
}

// Backlog says which events came before a reader of the trusted stream. The reader only hands it back. It is
// no part of the cursor, so that a worker that does not know it can still resume the stream.
type Backlog struct {
	// Since is the start of the reader's hour. An event that was written before it is not offered if its position
	// is at most LeftThrough, or if the stream is Rewound: begun again, because its cursor was gone.
	Since       time.Time `json:"since"`
	LeftThrough int64     `json:"leftThrough,omitempty"`
	Rewound     bool      `json:"rewound,omitempty"`

	// An event is missed up to the entry with this position and check, or if it was written before MissedBefore.
	MissedThrough int64     `json:"missedThrough,omitempty"`
	MissedCheck   int64     `json:"missedCheck,omitempty,string"`
	MissedBefore  time.Time `json:"missedBefore,omitzero"`
}

// NoticeKind is the last word of a notification's method, notifications/events/….
type NoticeKind string

// The notices of a stream.
const (
	ActiveNotice    NoticeKind = "active" // at the start, and again after a gap
	EventNotice     NoticeKind = "event"
	HeartbeatNotice NoticeKind = "heartbeat"
	ErrorNotice     NoticeKind = "error" // a passing fault; the stream goes on
)

// Notice is one step of a stream.
type Notice struct {
	Kind   NoticeKind `json:"kind"`
	Cursor string     `json:"cursor"` // where to resume after this notice

	Truncated   bool      `json:"truncated,omitempty"`   // active
	HeartbeatMs int64     `json:"heartbeatMs,omitempty"` // active
	Event       *Envelope `json:"event,omitempty"`
	// Missed says that the event came before the stream began, though no cursor asked for it.
	Missed bool   `json:"missed,omitempty"`
	Error  *Error `json:"error,omitempty"`

	// The first notice of a trusted stream has its Backlog. If the reader is new, Left counts the unanswered
	// events that are too old to be offered, and MoreLeft says that not all old events were looked at.
	Backlog  *Backlog `json:"backlog,omitempty"`
	Left     int      `json:"left,omitempty"`
	MoreLeft bool     `json:"moreLeft,omitempty"`
}
