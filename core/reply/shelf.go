package reply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/tool"
)

// These functions reach an entry of any key. A reply always goes through the methods of Store, so that a store
// which replaces only those still sees every reply.

func load(ctx context.Context, store Store, ref Ref) (Entry, error) {
	if ref.Key == "" {
		entry, err := store.Reply(ctx, ref.EventID)
		entry.recoverReleased()
		return entry, err
	}
	keyed, ok := store.(KeyedStore)
	if !ok {
		return Entry{}, ErrNotFound
	}
	return keyed.Entry(ctx, ref)
}

func change(ctx context.Context, store Store, ref Ref, quota Quota, update func(*Entry) error) error {
	if ref.Key == "" {
		return store.UpdateReply(ctx, ref.EventID, func(e *Entry) error {
			e.recoverReleased()
			return update(e)
		})
	}
	keyed, ok := store.(KeyedStore)
	if !ok {
		return ErrNotFound
	}
	return keyed.UpdateEntry(ctx, ref, quota, update)
}

func unsettled(ctx context.Context, store Store) ([]Entry, error) {
	if keyed, ok := store.(KeyedStore); ok {
		return keyed.UnsettledEntries(ctx)
	}
	return store.UnsettledReplies(ctx)
}

// Unsettled returns the entries of all keys that may or may not be in Discord. It leaves out progress lines, which
// nobody need review.
func Unsettled(ctx context.Context, store Store) ([]Entry, error) {
	entries, err := unsettled(ctx, store)
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.Kind == tool.Progress }), err
}

// recoverReleased serves a store that is no KeyedStore, and so keeps only the reason of a released part.
func (e *Entry) recoverReleased() {
	if part := e.next(); part != nil && part.State == Pending && part.Reason == releasedReason {
		part.Released = true
	}
}

// Retold returns an entry as it goes from one store into another, of which either may be no KeyedStore.
// It is not ok if the target would lose any of it.
func (e Entry) Retold(fromKeyed, toKeyed bool) (_ Entry, ok bool) {
	e.Parts = slices.Clone(e.Parts)
	if !fromKeyed {
		e.recoverReleased()
	}
	if toKeyed {
		return e, true
	}
	for i := range e.Parts {
		e.Parts[i].Released = false // its reason still says so
	}
	return e, e.Key == "" && len(e.Files) == 0 && e.Due.IsZero()
}

func notKeyed() error {
	return tool.Refuse(tool.ScopeRejected, "the worker's store keeps only replies of text; for more it must be a reply.KeyedStore")
}

// amend changes an entry that exists, and returns it as it then is. apply may return errUnchanged.
func (l *Ledger) amend(ctx context.Context, ref Ref, apply func(*Entry) error) (after Entry, err error) {
	ctx, cancel := clock.WithTimeout(ctx, l.config.Clock, storeBudget)
	defer cancel()
	err = change(ctx, l.config.Store, ref, Quota{}, func(e *Entry) error {
		if len(e.Parts) == 0 {
			return ErrNotFound
		}
		err := apply(e)
		after, after.Parts = *e, slices.Clone(e.Parts)
		return err
	})
	if refusal, ok := errors.AsType[*tool.Refusal](err); ok {
		return Entry{}, refusal
	}
	if err != nil && !errors.Is(err, errUnchanged) {
		return Entry{}, fmt.Errorf("update the reply ledger: %w", err)
	}
	return after, nil
}

func (l *Ledger) read(ctx context.Context, ref Ref) (Entry, error) {
	ctx, cancel := clock.WithTimeout(ctx, l.config.Clock, storeBudget)
	defer cancel()
	e, err := load(ctx, l.config.Store, ref)
	if err != nil {
		return Entry{}, fmt.Errorf("read the reply ledger: %w", err)
	}
	return e, nil
}
