package report

import (
	"context"
	"errors"
	"time"
)

// Trouble is a failure of the store that keeps a worker from its work. The zero value is none.
type Trouble struct {
	Condition Condition `json:"condition"`
	Cause     string    `json:"cause"` // the error's text, which is for the operator alone
	Since     time.Time `json:"since"`
}

// Classed marks a store's error with the condition that it shows: Damaged, NoRoom or ReadOnly.
func Classed(condition Condition, err error) error { return classed{err, condition} }

type classed struct {
	error
	condition Condition
}

func (c classed) Unwrap() error { return c.error }

// ConditionOf returns what an error says of the store: its mark from [Classed], or else Unavailable.
func ConditionOf(err error) Condition {
	if err == nil {
		return OK
	}
	if marked, ok := errors.AsType[classed](err); ok {
		return marked.condition
	}
	return Unavailable
}

// Verifier is a store that can search itself for faults.
type Verifier interface {
	// Verify returns the first fault that it finds. It writes nothing, may read the whole store, and
	// returns when ctx ends.
	Verify(ctx context.Context) error
}

// Fix returns the way out of a store's condition, or nothing if the condition does not tell.
func (c Condition) Fix() string { return fixes[c] }

var fixes = map[Condition]string{
	Damaged:  "stop the worker, move the store away, and restore a backup",
	NoRoom:   "free space on the store's disk, or raise its quota or file-size limit; the worker then catches up",
	ReadOnly: "let the store take writes: use the primary, end read-only mode, or grant the right; the worker then catches up",
}
