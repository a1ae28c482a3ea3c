package protocol

import (
	"encoding/json"
	"time"
)

// MaxBody is the largest webhook body, in bytes.
const MaxBody = 262_144

// Envelope is an event as a subscriber receives it.
type Envelope struct {
	EventID   string          `json:"eventId"`
	Name      string          `json:"name"`
	Timestamp Time            `json:"timestamp"`
	Data      json.RawMessage `json:"data"`
	Cursor    string          `json:"cursor"` // the position after this event
}

// ControlType tells the control envelopes apart.
type ControlType string

// The control envelopes.
const (
	Verification ControlType = "verification" // the receiver must echo the challenge
	Gap          ControlType = "gap"          // events before the cursor were skipped
	Terminated   ControlType = "terminated"   // the server has ended the subscription
)

// Control is a webhook body that is not an event.
type Control struct {
	Type      ControlType `json:"type"`
	Challenge string      `json:"challenge,omitempty"`
	Cursor    string      `json:"cursor,omitempty"`
	Error     *WireError  `json:"error,omitempty"`
}

// Time is an instant that is written in UTC with milliseconds, and as null if it is zero.
type Time struct{ time.Time }

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) {
	if t.IsZero() {
		return []byte("null"), nil
	}
	return []byte(t.UTC().Format(`"2006-01-02T15:04:05.000Z"`)), nil
}
