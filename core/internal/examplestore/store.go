// Package examplestore is just enough of a store for core's examples, which cannot import one: core
// requires no other module. It keeps everything in memory, and has no cleanup. A program uses
// adapters/sqlite or adapters/postgres, and a test contracts/memstore.
package examplestore

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// Store has the ports of the log, the subscriptions, the ledger and the documents. What no example
// needs returns errors.ErrUnsupported.
type Store struct {
	mu            sync.Mutex
	entries       []event.Entry
	subscriptions map[string]subscription.Subscription
	replies       map[string]reply.Entry
	documents     map[string][]byte
}

// New returns an empty store.
func New() *Store {
	return &Store{
		subscriptions: map[string]subscription.Subscription{},
		replies:       map[string]reply.Entry{},
		documents:     map[string][]byte{},
	}
}

func (s *Store) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Store) Bounds(context.Context) (event.Bounds, error) {
	defer s.lock()()
	return s.bounds(), nil
}

func (s *Store) bounds() event.Bounds {
	bounds := event.Bounds{LogID: 1}
	for _, e := range s.entries {
		bounds.Head = e.Point
		if !e.IsGap() {
			bounds.Events++
		}
	}
	return bounds
}

func (s *Store) Append(_ context.Context, ids []string, plan func(event.Bounds, map[string]bool) []event.Entry) error {
	defer s.lock()()
	held := map[string]bool{}
	for _, e := range s.entries {
		if slices.Contains(ids, e.ID) {
			held[e.ID] = true
		}
	}
	s.entries = append(s.entries, plan(s.bounds(), held)...)
	return nil
}

func (s *Store) Read(_ context.Context, after event.Position, limit int) (event.Point, []event.Entry, error) {
	defer s.lock()()
	rest := s.entries[min(int(after), len(s.entries)):]
	return event.Point{}, slices.Clone(rest[:min(limit, len(rest))]), nil
}

func (s *Store) Find(context.Context, string) (event.Entry, error) {
	return event.Entry{}, errors.ErrUnsupported
}

func (s *Store) Prune(context.Context, event.Point, time.Time) error { return errors.ErrUnsupported }

func (s *Store) Subscriptions(context.Context) ([]subscription.Subscription, error) {
	defer s.lock()()
	return s.all(), nil
}

func (s *Store) all() []subscription.Subscription {
	return slices.SortedFunc(maps.Values(s.subscriptions), func(a, b subscription.Subscription) int {
		return strings.Compare(a.ID, b.ID)
	})
}

func (s *Store) Subscription(_ context.Context, id string) (subscription.Subscription, error) {
	defer s.lock()()
	sub, ok := s.subscriptions[id]
	if !ok {
		return sub, subscription.ErrNotFound
	}
	return sub, nil
}

func (s *Store) ChangeSubscriptions(
	_ context.Context, plan func([]subscription.Subscription) (subscription.Change, error),
) error {
	defer s.lock()()
	change, err := plan(s.all())
	if err != nil {
		return err
	}
	if len(change.GiveUps) > 0 {
		return errors.ErrUnsupported
	}
	for _, sub := range change.Save {
		s.subscriptions[sub.ID] = sub
	}
	for _, id := range change.Delete {
		delete(s.subscriptions, id)
	}
	return nil
}

func (s *Store) GiveUps(context.Context, event.Position, int) ([]subscription.GiveUp, error) {
	return nil, errors.ErrUnsupported
}

func (s *Store) PruneGiveUps(context.Context, event.Position, int) (int, error) {
	return 0, errors.ErrUnsupported
}

func (s *Store) Reply(_ context.Context, eventID string) (reply.Entry, error) {
	defer s.lock()()
	entry := s.replies[eventID]
	if len(entry.Parts) == 0 {
		return reply.Entry{}, reply.ErrNotFound
	}
	entry.Parts = slices.Clone(entry.Parts)
	return entry, nil
}

func (s *Store) UpdateReply(_ context.Context, eventID string, update func(*reply.Entry) error) error {
	defer s.lock()()
	entry := s.replies[eventID]
	entry.Parts = slices.Clone(entry.Parts)
	if err := update(&entry); err != nil {
		return err
	}
	if len(entry.Parts) == 0 {
		entry = reply.Entry{}
	}
	entry.Parts = slices.Clone(entry.Parts)
	s.replies[eventID] = entry
	return nil
}

func (s *Store) UnsettledReplies(context.Context) ([]reply.Entry, error) {
	return nil, errors.ErrUnsupported
}

func (s *Store) PruneReplies(context.Context, event.Position, int) (int, error) {
	return 0, errors.ErrUnsupported
}

func (s *Store) Document(_ context.Context, name string) ([]byte, error) {
	defer s.lock()()
	return s.documents[name], nil
}

func (s *Store) UpdateDocument(_ context.Context, name string, update func([]byte) ([]byte, error)) error {
	defer s.lock()()
	content, err := update(s.documents[name])
	if err == nil {
		s.documents[name] = content
	}
	return err
}
