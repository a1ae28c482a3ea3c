package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// watched is the store as the worker's parts see it: each call that fails is noted as a trouble.
type watched struct {
	Store
	troubles *troubles
}

// storeFault drops the errors that are answers.
func storeFault(err error) error {
	if errors.Is(err, event.ErrNotFound) || errors.Is(err, subscription.ErrNotFound) || errors.Is(err, reply.ErrNotFound) {
		return nil
	}
	return err
}

// watchRead runs a read. If it fails it is kept, so that it can be tried again.
func watchRead[T any](ctx context.Context, s watched, work string, read func(context.Context) (T, error)) (T, error) {
	found, err := read(ctx)
	if err != nil && storeFault(err) != nil && ctx.Err() == nil {
		s.troubles.note(failure{work: work, err: fmt.Errorf("%s: %w", work, err), again: func(ctx context.Context) error {
			_, err := read(ctx)
			return storeFault(err)
		}})
	}
	return found, err
}

// wrote passes on the result of a write. refusal is what the caller's own function returned, if it has one.
func (s watched) wrote(ctx context.Context, work string, err, refusal error) error {
	if err != nil && refusal == nil && ctx.Err() == nil {
		s.troubles.note(failure{work: work, err: fmt.Errorf("%s: %w", work, err)})
	}
	return err
}

func (s watched) Bounds(ctx context.Context) (event.Bounds, error) {
	return watchRead(ctx, s, "read the log's bounds", s.Store.Bounds)
}

func (s watched) Append(
	ctx context.Context, ids []string, plan func(event.Bounds, map[string]bool) []event.Entry,
) error {
	var entries []event.Entry
	err := s.Store.Append(ctx, ids, func(bounds event.Bounds, held map[string]bool) []event.Entry {
		entries = plan(bounds, held)
		return entries
	})
	if report.ConditionOf(err) == report.NoRoom {
		size := smallestProbe
		for _, e := range entries {
			size += 2 * len(e.Data) // with its indexes, and pages that are half empty
		}
		s.troubles.needRoom(size)
	}
	return s.wrote(ctx, "append to the log", err, nil)
}

func (s watched) Read(ctx context.Context, after event.Position, limit int) (event.Point, []event.Entry, error) {
	floor, entries, err := s.Store.Read(ctx, after, limit)
	if fault := readFault(entries, err); fault != nil && ctx.Err() == nil {
		s.troubles.note(failure{work: "read the log", err: fault, again: func(ctx context.Context) error {
			_, entries, err := s.Store.Read(ctx, after, limit)
			return readFault(entries, err)
		}})
	}
	return floor, entries, err
}

// readFault also finds the zeroed page in the middle of a long event, which a store returns without complaint.
func readFault(entries []event.Entry, err error) error {
	if err != nil {
		return fmt.Errorf("read the log: %w", err)
	}
	for _, e := range entries {
		if bytes.IndexByte(e.Data, 0) >= 0 { // JSON has no such byte
			return report.Classed(report.Damaged, fmt.Errorf("the log's entry %d is damaged", e.Position))
		}
	}
	return nil
}

func (s watched) Find(ctx context.Context, id string) (event.Entry, error) {
	return watchRead(ctx, s, "find an event", func(ctx context.Context) (event.Entry, error) {
		return s.Store.Find(ctx, id)
	})
}

func (s watched) Prune(ctx context.Context, floor event.Point, ageFloor time.Time) error {
	return s.wrote(ctx, "prune the log", s.Store.Prune(ctx, floor, ageFloor), nil)
}

func (s watched) Usage(ctx context.Context, source string, after, until time.Time) (inbox.Usage, error) {
	return watchRead(ctx, s, "count a guest's events", func(ctx context.Context) (inbox.Usage, error) {
		return s.Store.Usage(ctx, source, after, until)
	})
}

func (s watched) Marks(ctx context.Context, scope string) ([]backfill.Mark, error) {
	return watchRead(ctx, s, "read marks", func(ctx context.Context) ([]backfill.Mark, error) {
		return s.Store.Marks(ctx, scope)
	})
}

func (s watched) SaveMarks(ctx context.Context, scope string, save []backfill.Mark, forget []message.ID) error {
	return s.wrote(ctx, "save marks", s.Store.SaveMarks(ctx, scope, save, forget), nil)
}

func (s watched) Subscriptions(ctx context.Context) ([]subscription.Subscription, error) {
	return watchRead(ctx, s, "list subscriptions", s.Store.Subscriptions)
}

func (s watched) Subscription(ctx context.Context, id string) (subscription.Subscription, error) {
	return watchRead(ctx, s, "read a subscription", func(ctx context.Context) (subscription.Subscription, error) {
		return s.Store.Subscription(ctx, id)
	})
}

func (s watched) ChangeSubscriptions(
	ctx context.Context, plan func([]subscription.Subscription) (subscription.Change, error),
) error {
	var refusal error
	err := s.Store.ChangeSubscriptions(ctx, func(all []subscription.Subscription) (change subscription.Change, _ error) {
		change, refusal = plan(all)
		return change, refusal
	})
	return s.wrote(ctx, "save subscriptions", err, refusal)
}

func (s watched) PruneGiveUps(ctx context.Context, through event.Position, limit int) (int, error) {
	removed, err := s.Store.PruneGiveUps(ctx, through, limit)
	return removed, s.wrote(ctx, "prune give-ups", err, nil)
}

func (s watched) Document(ctx context.Context, name string) ([]byte, error) {
	return watchRead(ctx, s, "read a document", func(ctx context.Context) ([]byte, error) {
		return s.Store.Document(ctx, name)
	})
}

func (s watched) UpdateDocument(ctx context.Context, name string, update func([]byte) ([]byte, error)) error {
	var refusal error
	err := s.Store.UpdateDocument(ctx, name, func(before []byte) (content []byte, _ error) {
		content, refusal = update(before)
		return content, refusal
	})
	return s.wrote(ctx, "save a document", err, refusal)
}

// watchedLease notes the failures of the two writes that a standby makes each second.
type watchedLease struct {
	lease.Store
	watched watched
}

func (s watchedLease) TakeLease(ctx context.Context, worker string, ttl time.Duration) (lease.Term, error) {
	defer s.watched.troubles.mended(listening) // the rest after a failed term is over
	term, err := s.Store.TakeLease(ctx, worker, ttl)
	return term, s.watched.wrote(ctx, "take the lease", err, nil)
}

// Attend counts a write that hangs, too: nothing else would show that on a standby.
func (s watchedLease) Attend(ctx context.Context, worker string, ttl time.Duration) error {
	const work = "stay on the roll"
	err := s.Store.Attend(ctx, worker, ttl)
	if err == nil {
		s.watched.troubles.mended(work)
	} else if !errors.Is(context.Cause(ctx), context.Canceled) {
		s.watched.troubles.note(failure{work: work, err: fmt.Errorf("%s: %w", work, err), held: true})
	}
	return err
}
