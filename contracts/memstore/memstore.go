// Package memstore implements every store port in memory, for tests. It is the plainest reading of
// the ports, and makes no attempt to meet their bounds on cost.
//
// This package is for users of the library.
package memstore

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// Store is a store that lasts as long as the value does. It shares no memory with its callers.
type Store struct {
	mutex
	contents
	lease holding
	roll  map[string]time.Time // until when each worker is alive
}

// contents is what a transfer carries.
type contents struct {
	logID    int64
	floor    event.Point
	ageFloor time.Time
	entries  []event.Entry
	events   map[string]event.Position

	identity      *inbox.Identity
	subscriptions map[string]subscription.Subscription
	giveUps       map[giveUpKey]subscription.GiveUp
	replies       map[reply.Ref]reply.Entry
	marks         map[markKey]backfill.Mark
	documents     map[string][]byte
}

// New returns an empty store.
func New() *Store {
	return &Store{roll: map[string]time.Time{}, contents: contents{
		logID:         int64(rand.Uint64()),
		events:        map[string]event.Position{},
		subscriptions: map[string]subscription.Subscription{},
		giveUps:       map[giveUpKey]subscription.GiveUp{},
		replies:       map[reply.Ref]reply.Entry{},
		marks:         map[markKey]backfill.Mark{},
		documents:     map[string][]byte{},
	}}
}

// Clone returns a backup: a store with the same contents and log id, which no later write to s reaches.
func (s *Store) Clone() *Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Stored values are replaced and never changed in place, so copying their containers is enough.
	return &Store{lease: s.lease, roll: maps.Clone(s.roll), contents: contents{
		logID:         s.logID,
		floor:         s.floor,
		ageFloor:      s.ageFloor,
		entries:       slices.Clone(s.entries),
		events:        maps.Clone(s.events),
		identity:      s.identity,
		subscriptions: maps.Clone(s.subscriptions),
		giveUps:       maps.Clone(s.giveUps),
		replies:       maps.Clone(s.replies),
		marks:         maps.Clone(s.marks),
		documents:     maps.Clone(s.documents),
	}}
}

type mutex struct{ mu sync.Mutex }

// lock takes the mutex unless the context has ended.
func (m *mutex) lock(ctx context.Context) error {
	m.mu.Lock()
	err := ctx.Err()
	if err != nil {
		m.mu.Unlock()
	}
	return err
}

// kept returns a time as a database would give it back.
func kept(t time.Time) time.Time { return t.Truncate(time.Millisecond).UTC() }

func first[T any](all []T, limit int) []T { return all[:min(max(limit, 0), len(all))] }
