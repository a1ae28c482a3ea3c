// Package takeover is the import: it turns the state of discord-mcp's events worker into the contents of a
// new store. One worker replacing another on a shared store is core/lease.
//
// This package only lets Earshot's own modules meet. It stays compatible, but you should not need it.
package takeover

import (
	"time"

	"github.com/earshot-mcp/earshot/core/signature"
)

// Rows is what discord-mcp has stored. Nothing in it has been checked.
type Rows struct {
	Subscriptions []Subscription
	Deliveries    []Delivery
	Replies       []Reply
}

// Subscription is one of its subscriptions.
type Subscription struct {
	ID, Owner, URL string
	Name           string // empty for message.created
	Author, Guild  string
	State          string
	Expires        time.Time

	Secret, OldSecret signature.Secret
	OldSecretUntil    time.Time
}

// Delivery is one event on its way to one subscription.
type Delivery struct {
	ID, Subscription string
	Envelope         []byte
	State            string
	Status           int // of the last HTTP answer, or 0
	Created          time.Time
}

// Reply is one entry of its ledger.
type Reply struct {
	EventID, Text, State string
	Message              string // empty unless it was sent
}
