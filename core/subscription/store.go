package subscription

import (
	"context"
	"errors"

	"github.com/earshot-mcp/earshot/core/event"
)

// ErrNotFound says that no subscription has that id.
var ErrNotFound = errors.New("no such subscription")

// Store keeps subscriptions, of which there are a few hundred at most, and their give-ups. It is
// safe for concurrent use, and a write is durable when it returns nil. Times are kept to the
// millisecond; a zero time comes back zero.
type Store interface {
	// Subscriptions returns all of them, in any state, ordered by id.
	Subscriptions(ctx context.Context) ([]Subscription, error)

	// Subscription returns one, or ErrNotFound.
	Subscription(ctx context.Context, id string) (Subscription, error)

	// ChangeSubscriptions calls plan once with all subscriptions, ordered by id, and applies the
	// whole Change or nothing. No other change runs in between. An error from plan changes nothing
	// and is returned so that errors.Is finds it. plan does not use the store.
	ChangeSubscriptions(ctx context.Context, plan func(all []Subscription) (Change, error)) error

	// GiveUps returns the first limit give-ups after a position, ordered by position and subscription.
	GiveUps(ctx context.Context, after event.Position, limit int) ([]GiveUp, error)

	// PruneGiveUps removes at most limit give-ups up to and including a position, and counts them.
	PruneGiveUps(ctx context.Context, through event.Position, limit int) (int, error)
}

// Change is one atomic write.
type Change struct {
	Save    []Subscription // inserted, or replacing the one with that id
	Delete  []string       // ids; their give-ups stay
	GiveUps []GiveUp       // inserted, or replacing the one for that subscription and position
}
