package event

import (
	"context"
	"errors"
	"time"
)

// ErrNotFound says that the log holds no event with that id.
var ErrNotFound = errors.New("no such event")

// Store keeps a log. It is safe for concurrent use, a write is durable when it returns nil, and
// no method's cost grows with the number of entries held. Times are kept to the millisecond; a zero
// time comes back zero. Text and Data come back byte for byte.
type Store interface {
	// Bounds describes the log.
	Bounds(ctx context.Context) (Bounds, error)

	// Append calls plan once, with the bounds and with those of ids that the log holds, and stores
	// all of the entries it returns or none. Their positions continue from the head. No other
	// Append or Prune runs in between, so entries become visible in order. plan does not use the store.
	Append(ctx context.Context, ids []string, plan func(bounds Bounds, held map[string]bool) []Entry) error

	// Read returns, from one snapshot, the floor and the first limit entries after a position.
	Read(ctx context.Context, after Position, limit int) (floor Point, entries []Entry, err error)

	// Find returns the event with the id, or ErrNotFound.
	Find(ctx context.Context, id string) (Entry, error)

	// Prune removes the entries up to and including floor, and stores both floors. Neither moves back.
	Prune(ctx context.Context, floor Point, ageFloor time.Time) error
}
