package reply

import (
	"context"
	"errors"

	"github.com/earshot-mcp/earshot/core/event"
)

// ErrNotFound says that the ledger has no entry for that event.
var ErrNotFound = errors.New("no reply to that event")

// Store keeps the ledger. It is safe for concurrent use, and a write is durable when it returns
// nil. Times are kept to the millisecond; a zero time comes back zero. Text comes back byte for byte.
type Store interface {
	// Reply returns the entry for an event, or ErrNotFound.
	Reply(ctx context.Context, eventID string) (Entry, error)

	// UpdateReply calls update once with the entry for an event, or with the zero Entry, and saves
	// what it leaves there; an entry left without parts is deleted. No other update of that event
	// runs in between, whether or not it has an entry. An error from update changes nothing and is
	// returned so that errors.Is finds it. update does not use the store.
	UpdateReply(ctx context.Context, eventID string, update func(*Entry) error) error

	// UnsettledReplies returns the entries for which Entry.Unsettled holds, ordered by position. Its
	// cost does not grow with the number of other entries.
	UnsettledReplies(ctx context.Context) ([]Entry, error)

	// PruneReplies removes at most limit entries up to and including a position, never an unsettled
	// one, and counts them.
	PruneReplies(ctx context.Context, through event.Position, limit int) (int, error)
}
