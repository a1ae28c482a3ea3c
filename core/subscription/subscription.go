// Package subscription holds the life of a webhook subscription on the server: subscribe, challenge,
// ordered delivery, refresh and end. A subscription is a position in an event log.
//
// A [Service] answers the requests of subscribers, but posts events only while [Service.Deliver] runs. The
// subscriber's side is core/client.
//
// This package is for users of the library.
package subscription

import (
	"encoding/json"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/signature"
)

// State is where a subscription stands.
type State string

// The states. Subscribing again makes a subscription in any of them Active.
const (
	Active       State = "active"
	Terminating  State = "terminating" // gets no more events, and is owed a terminated envelope
	Terminated   State = "terminated"
	Unsubscribed State = "unsubscribed"
	Expired      State = "expired"
)

// Subscription is one callback's interest in one event type.
type Subscription struct {
	ID        string
	Owner     string
	Grant     string // the authorization that made or last refreshed it, if that can end
	Name      string
	Arguments json.RawMessage
	URL       string

	State   State
	Cause   string // why the server ended it
	Dialect protocol.Dialect
	Began   time.Time // when it last became Active
	Expires time.Time // once it has ended, when it did
	// Refreshes counts the refreshes, so that a waiting sender notices each one.
	Refreshes int64

	Secret         signature.Secret
	OldSecret      signature.Secret // signs too, until OldSecretUntil
	OldSecretUntil time.Time

	// Salt is random and changes whenever the position is set anew. It keys opaque webhook ids, and
	// keeps a sender from saving progress that it made before the change.
	Salt  string
	Start event.Position // where it began, or the earliest place that it was rewound to
	// Reported is the last loss of which a truncated result is known to have told the subscriber.
	Reported event.Position
	Progress Progress
	// Earlier is the last unbroken stretch that it passed before it began anew. Only Fates reads it.
	Earlier Stretch
}

// Stretch is the entries after one position, up to and including another.
type Stretch struct{ After, Through event.Position }

// Progress is the part of a subscription that its sender writes.
type Progress struct {
	// Done is the place up to which every entry was acknowledged, given up or not for this subscriber.
	Done event.Point
	Lost event.Point    // just after the last loss
	Told event.Position // the last loss whose gap envelope the receiver accepted
	// Refused is the last loss whose gap envelope the receiver refused. Only a refresh can report it.
	Refused event.Position

	LastDelivery time.Time
	LastError    protocol.Reason // of the latest attempt; empty after a success
	FailedSince  time.Time
}

// GiveUp records an event that one subscriber will not get unless it replays.
type GiveUp struct {
	Subscription string
	Position     event.Position
	EventID      string
	Reason       protocol.Reason
	Status       int       // the last HTTP status, or 0
	Time         time.Time // zero once a rewind has come back for the event
}

// Live reports whether events may be sent.
func (s Subscription) Live(now time.Time) bool { return s.State == Active && now.Before(s.Expires) }

// Ended reports whether nothing is left to do for the subscription.
func (s Subscription) Ended() bool { return s.State != Active && s.State != Terminating }

// OwesGap reports whether there is a loss of which the subscriber may not have heard.
func (s Subscription) OwesGap() bool {
	return s.Progress.Lost.Position > max(s.Progress.Told, s.Reported)
}

// Secrets returns the secrets that sign at this time.
func (s Subscription) Secrets(now time.Time) []signature.Secret {
	if s.OldSecret != "" && now.Before(s.OldSecretUntil) {
		return []signature.Secret{s.Secret, s.OldSecret}
	}
	return []signature.Secret{s.Secret}
}
