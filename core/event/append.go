package event

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/internal/random"
	"github.com/earshot-mcp/earshot/core/internal/wake"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// Outcome says what became of one appended event.
type Outcome int

// The outcomes.
const (
	Recorded  Outcome = iota + 1
	Duplicate         // the log already holds its id
	TooOld            // not younger than the age floor, so it may be a repeat of a forgotten event
	Full              // the log is at its capacity, and evicts nothing
)

// The errors of Append.
var (
	ErrTooOld = errors.New("the event is older than events that cleanup has removed")
	ErrFull   = errors.New("the log is full")
)

// Append records an event, durably, and wakes the readers. An id that the log holds is a success
// that changes nothing. A zero Time means now. Concurrent calls share commits. It returns when ctx
// ends; the event may then have been recorded or not, and appending it again is safe.
func (l *Log) Append(ctx context.Context, e Event) error {
	outcomes, err := l.AppendAll(ctx, []Event{e})
	switch {
	case err != nil:
		return err
	case outcomes[0] == TooOld:
		return ErrTooOld
	case outcomes[0] == Full:
		return ErrFull
	}
	return nil
}

// AppendAll records events in order with one commit, and returns the outcome of each.
func (l *Log) AppendAll(ctx context.Context, events []Event) ([]Outcome, error) {
	for _, e := range events {
		if err := l.validate(e); err != nil {
			return nil, err
		}
	}
	return l.commit(ctx, events)
}

// AppendGap records that events of a name may have happened and cannot be recovered. It needs no room.
func (l *Log) AppendGap(ctx context.Context, name string) error {
	_, err := l.commit(ctx, []Event{{Name: name}})
	return err
}

// validate refuses what could be stored but never delivered.
func (l *Log) validate(e Event) error {
	if e.ID == "" || e.Name == "" {
		return errors.New("an event needs an ID and a Name")
	}
	body, err := protocol.Encode(l.Envelope(Entry{Event: e}))
	if err != nil || !bytes.HasPrefix(bytes.TrimSpace(e.Data), []byte("{")) {
		return fmt.Errorf("event %q: Data must be a JSON object", e.ID)
	}
	if size := len(body) + len(time.RFC3339Nano); size > protocol.MaxBody {
		return fmt.Errorf("event %q takes about %d bytes; a webhook body holds %d", e.ID, size, protocol.MaxBody)
	}
	return nil
}

// batch is one caller's events. Its results are written and read while holding the log's turn.
type batch struct {
	events   []Event
	left     <-chan struct{} // closed when its caller stops waiting
	done     bool
	outcomes []Outcome
	err      error
}

// commit lets whichever caller has the turn write for all that are waiting.
func (l *Log) commit(ctx context.Context, events []Event) ([]Outcome, error) {
	mine := &batch{events: events, left: ctx.Done()}
	if err := l.awaitTurn(ctx, mine); err != nil {
		return nil, err
	}
	defer func() { <-l.turn }()
	if mine.done {
		return mine.outcomes, mine.err
	}

	l.mu.Lock()
	group := slices.DeleteFunc(slices.Clone(l.waiting), func(b *batch) bool { return b != mine && wake.Fired(b.left) })
	l.mu.Unlock()
	err := l.write(ctx, group)
	if err != nil && ctx.Err() != nil {
		group = []*batch{mine} // one caller's cancellation must not fail the others
	}
	for _, b := range group {
		b.done, b.err = true, err
	}
	l.mu.Lock()
	l.waiting = slices.DeleteFunc(l.waiting, func(b *batch) bool { return b.done })
	l.mu.Unlock()
	return mine.outcomes, mine.err
}

// awaitTurn adds the batch to those that wait, and takes the turn unless ctx ends first.
func (l *Log) awaitTurn(ctx context.Context, mine *batch) error {
	select {
	case l.turn <- struct{}{}:
		l.enqueue(mine)
		return nil
	default:
	}
	// Another caller may still be writing this batch after its own has left and reused its buffers.
	mine.events = slices.Clone(mine.events)
	for i, e := range mine.events {
		mine.events[i].Data = bytes.Clone(e.Data)
	}
	l.enqueue(mine)
	if err := wake.Take(ctx, l.turn); err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.waiting = slices.DeleteFunc(l.waiting, func(b *batch) bool { return b == mine })
		return fmt.Errorf("append to the log: %w", err)
	}
	return nil
}

func (l *Log) enqueue(b *batch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = append(l.waiting, b)
}

func (l *Log) write(ctx context.Context, group []*batch) error {
	var ids []string
	for _, b := range group {
		for _, e := range b.events {
			if e.ID != "" {
				ids = append(ids, e.ID)
			}
		}
	}
	var head Point
	var entries []Entry
	committed := l.tail.expect()
	err := l.config.Store.Append(ctx, ids, func(bounds Bounds, held map[string]bool) []Entry {
		head, entries = bounds.Head, l.plan(group, bounds, held)
		return entries
	})
	if err != nil {
		if len(entries) > 0 {
			l.Wake() // the commit may have gone through, and only the store can tell
		}
		return fmt.Errorf("append to the log: %w", err)
	}
	if len(entries) > 0 {
		committed(head, entries)
		l.grown.Fire()
	}
	return nil
}

// plan decides the outcome of each event, and gives positions to those that are recorded.
func (l *Log) plan(group []*batch, bounds Bounds, held map[string]bool) (entries []Entry) {
	now := l.config.Clock.Now().UTC().Truncate(time.Millisecond)
	added := map[string]bool{}
	for _, b := range group {
		b.outcomes = make([]Outcome, len(b.events))
		for i, e := range b.events {
			if e.Time = e.Time.UTC().Truncate(time.Millisecond); e.Time.IsZero() {
				e.Time = now
			}
			outcome := Recorded
			switch {
			case e.ID == "":
			case held[e.ID] || added[e.ID]:
				outcome = Duplicate
			case !e.Time.After(bounds.AgeFloor):
				outcome = TooOld
			case l.config.Capacity > 0 && bounds.Events+len(added) >= l.config.Capacity:
				outcome = Full
			default:
				added[e.ID] = true
			}
			if b.outcomes[i] = outcome; outcome == Recorded {
				next := Point{bounds.Head.Position + Position(len(entries)) + 1, random.Int64(l.config.Random)}
				entries = append(entries, Entry{Point: next, Event: e, Recorded: now})
			}
		}
	}
	return entries
}
