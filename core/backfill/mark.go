// Package backfill reads Discord's history forward from stored marks, so that what the gateway
// missed is recorded, or reported as a gap.
//
// This package is for users of the library.
package backfill

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

// Mark says how far one conversation has been read. Only reads of history move it.
type Mark struct {
	// Conversation is a channel or a thread. Zero stands for the whole scope: its time is that of the
	// last complete pass, and its Last is where a conversation without a mark begins.
	Conversation message.ID
	Last         message.ID // the last id read
	Confirmed    time.Time  // on Discord's clock; nothing written before it is unread
}

// covers reports whether a conversation with this last message has nothing new. The time settles the
// case of a last message that was deleted, and so is never read.
func (m Mark) covers(last message.ID) bool { return last <= m.Last || last.Time().Before(m.Confirmed) }

// Store keeps marks by scope: one author's DMs, or one guild. It is safe for concurrent use, and a
// write is durable when it returns nil. Times are kept to the millisecond.
type Store interface {
	// Marks returns the marks of a scope in any order.
	Marks(ctx context.Context, scope string) ([]Mark, error)

	// SaveMarks, in one step, inserts or replaces some marks of a scope and removes others.
	SaveMarks(ctx context.Context, scope string, save []Mark, forget []message.ID) error
}
