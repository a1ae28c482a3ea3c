// Package transfer copies everything that one store holds into another, of the same kind or not.
//
// This package is for users of the library.
package transfer

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// ErrNotEmpty says that the target holds data.
var ErrNotEmpty = errors.New("the target already holds data")

// Item is one thing that a store holds. Exactly one field is set.
type Item struct {
	Log          *Log
	Identity     *inbox.Identity
	Entry        *event.Entry
	Subscription *subscription.Subscription
	GiveUp       *subscription.GiveUp
	Mark         *Mark
	Reply        *reply.Entry
	Document     *Document
}

// Log is what a log is, beside its entries.
type Log struct {
	ID       int64
	Floor    event.Point
	AgeFloor time.Time
}

// Mark is a mark with its scope.
type Mark struct {
	Scope string
	backfill.Mark
}

// Document is a document with its name.
type Document struct {
	Name    string
	Content []byte
}

// Items is the contents of a store: first its one Log, then the other kinds in the order of Item's
// fields, entries by position. It ends after an error. An Item is valid until the next one is asked for.
type Items = iter.Seq2[Item, error]

// Store can be copied from and to. Neither direction holds more than a bounded number of items in memory.
type Store interface {
	// Empty reports whether the store is as new: its log has never had an entry, and it has no other item.
	Empty(ctx context.Context) (bool, error)

	// Export returns one snapshot of everything, and does not hold up writers.
	Export(ctx context.Context) Items

	// Import stores all items or none, and returns ErrNotEmpty unless the store is empty. An error
	// among the items is returned so that errors.Is finds it.
	Import(ctx context.Context, items Items) error
}
