// Package client holds the rules of an MCP Events subscriber: the life of a webhook subscription,
// what to make of each request to its callback, and how to follow a feed by push or poll. It works
// with any server, in either dialect.
// adapters/mcp/mcpclient connects it to a server, and adapters/webhook to HTTP.
//
// This package is for users of the library.
package client

import (
	"encoding/json"
	"math"
	"time"

	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/signature"
)

// RoutingKey is the query parameter of a callback URL that holds the Key of its Record.
const RoutingKey = "mcp_event_subscription"

// Indefinite, as a lifetime, asks for a subscription that lasts until it is stopped.
const Indefinite time.Duration = math.MaxInt64

// Status says whether the server has confirmed a subscription.
type Status string

// The statuses.
const (
	Pending Status = "pending"
	Active  Status = "active"
)

// Subscription is what the application is told of a subscription. It holds no secret.
type Subscription struct {
	Key       string // local, and known before the server has answered
	ID        string // the server's; empty until it has answered
	Name      string
	Arguments json.RawMessage
	URL       string // the callback, with the routing key

	Status        Status
	RefreshBefore time.Time // zero if it does not expire
	Cursor        string    // where a replay would begin; empty if the server gave none
	Truncated     bool      // the latest result, or a gap since, said that events were skipped
}

// Record is a subscription as a Store keeps it.
type Record struct {
	Subscription
	Definition protocol.Definition // the catalog's entry
	Secret     signature.Secret
	Lifetime   time.Duration  // as asked for; zero leaves it to the server
	MaxAge     *time.Duration // how far back a replay may go; nil sets no bound

	// Refreshed is when the request behind the latest result was sent.
	Refreshed time.Time
	// Renewing says that a refresh was sent whose outcome is not known, so RefreshBefore may be stale.
	Renewing bool
	// Moves counts the changes of Cursor, so that a refresh can tell that a delivery overtook it.
	Moves int64
}

// Patch is a change to a Record. A nil field leaves its value alone; new("") clears the cursor.
type Patch struct {
	ID            *string
	Status        *Status
	RefreshBefore *time.Time
	Cursor        *string
	Truncated     *bool
}

// Apply makes the change. It has the signature that [Store.Update] wants.
func (p Patch) Apply(r *Record) error {
	set(&r.ID, p.ID)
	set(&r.Status, p.Status)
	set(&r.RefreshBefore, p.RefreshBefore)
	set(&r.Truncated, p.Truncated)
	if p.Cursor != nil {
		r.Cursor = *p.Cursor
		r.Moves++
	}
	return nil
}

func set[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}
