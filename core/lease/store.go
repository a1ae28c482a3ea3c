// Package lease chooses, among the workers that share a store, the one that listens and delivers.
//
// This package is for users of the library.
package lease

import (
	"context"
	"errors"
	"time"
)

// ErrLost says that a term is over, so that nothing more may be done under it.
var ErrLost = errors.New("the lease was lost")

// Term numbers the holdings of the lease in rising order, from 1. A term is over once it has run out, was
// released or has a successor, and when the store may have lost what was written under it.
type Term int64

// Store keeps one lease and the roll of workers, both on the store's own clock.
//
// It also fences: a write through any of its ports whose context has a term ([TermOf]) fails with
// ErrLost if that term is over, and no such write commits once the next term has begun.
type Store interface {
	// TakeLease begins a new term if the lease is free, has run out, or is this worker's. Otherwise it
	// returns zero.
	TakeLease(ctx context.Context, worker string, ttl time.Duration) (Term, error)

	// RenewLease makes the term last ttl from now, or returns ErrLost if it is over.
	RenewLease(ctx context.Context, term Term, ttl time.Duration) error

	// ReleaseLease frees the lease if the worker holds it.
	ReleaseLease(ctx context.Context, worker string) error

	// Attend puts the worker on the roll as alive for ttl from now. With zero it is gone at once.
	Attend(ctx context.Context, worker string, ttl time.Duration) error

	// Roll says of each worker whether it is alive. It may forget one that has been gone for an hour.
	Roll(ctx context.Context) (alive map[string]bool, err error)
}
