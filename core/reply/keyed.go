package reply

import (
	"context"
	"errors"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

// ErrQuota says that a new entry was not stored, because its Quota is used up.
var ErrQuota = errors.New("the ledger takes no more entries of that kind")

// Ref names an entry. A reply has the empty key, and what answers no event has the empty event id.
type Ref struct{ EventID, Key string }

// Quota bounds the entries of one kind. The zero value bounds nothing.
type Quota struct {
	Max  int
	Kind tool.Kind // not empty: replies have no quota
	// Since, unless zero, counts the entries that were created at or after it, whatever their event.
	// With zero, those of the new entry's own event count.
	Since time.Time
}

// KeyedStore is a Store that also keeps entries with a key, and every field of Entry and Part. Without one a
// ledger sends only replies of text.
//
// Store's Reply, UpdateReply and UnsettledReplies see only the entries with the empty key. Its PruneReplies
// removes those of any key that have an event, but none for which [Entry.Kept] holds. The cost of a method does not
// grow with the number of entries that it neither returns nor counts.
type KeyedStore interface {
	Store

	// Entry returns an entry, or ErrNotFound.
	Entry(ctx context.Context, ref Ref) (Entry, error)

	// UpdateEntry is UpdateReply for any key. If update makes a new entry while quota.Max others count, it changes
	// nothing and returns ErrQuota. No two updates can both take the last place.
	UpdateEntry(ctx context.Context, ref Ref, quota Quota, update func(*Entry) error) error

	// EntriesOf returns the entries of an event, ordered by creation and then by key.
	EntriesOf(ctx context.Context, eventID string) ([]Entry, error)

	// EntryOfMessage returns an entry that has a part with that message id, which is not zero, or ErrNotFound.
	EntryOfMessage(ctx context.Context, id message.ID) (Entry, error)

	// EntryOfToken returns the entry whose Ask has that token, which is not empty, or ErrNotFound.
	EntryOfToken(ctx context.Context, token string) (Entry, error)

	// UnsettledEntries is UnsettledReplies for all keys, ordered by position, creation and key.
	UnsettledEntries(ctx context.Context) ([]Entry, error)

	// DueEntries returns at most limit entries whose Due is not zero, the earliest first.
	DueEntries(ctx context.Context, limit int) ([]Entry, error)

	// PruneUnprompted removes at most limit entries that have no event and were created before a time, but none
	// for which [Entry.Kept] holds, and counts them.
	PruneUnprompted(ctx context.Context, before time.Time, limit int) (int, error)
}
