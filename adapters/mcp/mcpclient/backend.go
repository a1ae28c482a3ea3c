package mcpclient

import (
	"context"
	"encoding/json"
	"time"
)

// ManagedFactory returns the backend that subscribes at a server. Connect calls it once, before it
// opens anything.
type ManagedFactory func(ctx context.Context, server Endpoint) (Backend, error)

// Endpoint says how the client reaches its server.
type Endpoint struct {
	Kind TransportKind
	URL  string // with HTTP
}

// TransportKind is a way to reach a server.
type TransportKind string

// The kinds of transport.
const (
	HTTP   TransportKind = "http"
	Custom TransportKind = "custom" // Config.Command or Config.Transport
)

// Backend is the application's own service that makes subscriptions, renews them and receives their events.
type Backend interface {
	Subscribe(ctx context.Context, request ManagedRequest) (ManagedSubscription, error)
	Get(ctx context.Context, id string) (ManagedSubscription, error)
	List(ctx context.Context, query ManagedQuery) (ManagedPage, error)
	Unsubscribe(ctx context.Context, id string) (ManagedSubscription, error)
}

// ManagedRequest asks a backend for a subscription.
type ManagedRequest struct {
	Name      string
	Arguments json.RawMessage
	// Context is optional, and for the backend alone: the conversation to wake, for instance.
	Context json.RawMessage
	// IdempotencyKey lets the backend tell a repeat from a new request.
	IdempotencyKey string
	// Lifetime is positive, or client.Indefinite for "until stopped". See [Until]. Zero means until
	// stopped too, and reaches the backend as client.Indefinite.
	Lifetime time.Duration
}

// ManagedSubscription is a backend's record of a subscription.
type ManagedSubscription struct {
	ID        string // opaque
	Name      string
	Arguments json.RawMessage
	Status    ManagedStatus
	ExpiresAt time.Time     // zero if it does not expire
	Cleanup   CleanupStatus // empty if the backend does not say
}

// ManagedStatus is the state of a managed subscription.
type ManagedStatus string

// The states of a managed subscription.
const (
	StatusPending   ManagedStatus = "pending"
	StatusActive    ManagedStatus = "active"
	StatusNeedsAuth ManagedStatus = "needs_auth"
	StatusStopped   ManagedStatus = "stopped"
	StatusExpired   ManagedStatus = "expired"
	StatusFailed    ManagedStatus = "failed"
)

// CleanupStatus says how far the backend is with ending a subscription at the server.
type CleanupStatus string

// The states of a cleanup.
const (
	CleanupPending   CleanupStatus = "pending"
	CleanupComplete  CleanupStatus = "complete"
	CleanupExhausted CleanupStatus = "exhausted"
)

// ManagedQuery selects a page of subscriptions. A zero field leaves the choice to the backend.
type ManagedQuery struct {
	Cursor string
	Limit  int
	Status ManagedStatus
}

// ManagedPage is a page of subscriptions.
type ManagedPage struct {
	Subscriptions []ManagedSubscription
	NextCursor    string // empty on the last page
}
