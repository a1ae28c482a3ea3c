package client

import (
	"context"
	"errors"
)

// ErrNotFound says that the store has no such record.
var ErrNotFound = errors.New("no such subscription in the store")

// Store keeps the subscriptions to one server, secrets included. It is safe for concurrent use, a
// write is durable when it returns nil, and records share no memory with their callers. Times are
// kept to the millisecond; a zero time comes back zero. JSON comes back byte for byte.
type Store interface {
	// Get returns the record with the key, or ErrNotFound.
	Get(ctx context.Context, key string) (Record, error)

	// GetByID returns the record with the server's id, or ErrNotFound. An empty id finds nothing.
	GetByID(ctx context.Context, id string) (Record, error)

	// Set inserts the record, or replaces the one with its key.
	Set(ctx context.Context, record Record) error

	// Update calls change once with the current record, saves what it leaves there under the same
	// key, and returns that. No other write of the record runs in between. If there is none it
	// returns ErrNotFound without calling change, so a deleted record stays deleted. An error from
	// change saves nothing and is returned so that errors.Is finds it. change does not use the store.
	Update(ctx context.Context, key string, change func(*Record) error) (Record, error)

	// Delete removes the record. It is no error if there is none.
	Delete(ctx context.Context, key string) error

	// List returns all records, ordered by the bytes of their keys.
	List(ctx context.Context) ([]Record, error)
}
