// Package backfill reads Discord's history forward from stored marks, so that what the gateway
// missed is recorded, or reported as a gap.
package backfill

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

// Mark says how far one conversation has been read. Only reads of history move it.
type Mark struct {
	// Conversation is a channel or a thread. Zero stands for the whole scope: that mark's time is
	// the time of the last complete pass.
	Conversation message.ID
	Last         message.ID // the last id read
	Confirmed    time.Time  // on Discord's clock; nothing written before it is unread
}

// Store keeps marks by scope: one author's DMs, or one guild. It is safe for concurrent use, and a
// write is durable when it returns nil. Times are kept to the millisecond.
type Store interface {
	// Marks returns the marks of a scope in any order.
	Marks(ctx context.Context, scope string) ([]Mark, error)

	// SaveMarks, in one step, inserts or replaces some marks of a scope and removes others.
	SaveMarks(ctx context.Context, scope string, save []Mark, forget []message.ID) error
}
