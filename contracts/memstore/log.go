package memstore

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
)

// Bounds implements event.Store.
func (s *Store) Bounds(ctx context.Context) (event.Bounds, error) {
	if err := s.lock(ctx); err != nil {
		return event.Bounds{}, err
	}
	defer s.mu.Unlock()
	return s.bounds(), nil
}

func (s *Store) bounds() event.Bounds {
	bounds := event.Bounds{LogID: s.logID, Floor: s.floor, Head: s.floor, AgeFloor: s.ageFloor, Events: len(s.events)}
	if n := len(s.entries); n > 0 {
		bounds.Head = s.entries[n-1].Point
	}
	return bounds
}

// Append implements event.Store.
func (s *Store) Append(ctx context.Context, ids []string, plan func(event.Bounds, map[string]bool) []event.Entry) error {
	if err := s.lockToWrite(ctx); err != nil {
		return err
	}
	defer s.mu.Unlock()
	held := map[string]bool{}
	for _, id := range ids {
		if s.events[id] != 0 {
			held[id] = true
		}
	}
	return s.append(plan(s.bounds(), held)...)
}

func (s *Store) append(entries ...event.Entry) error {
	head, added := s.bounds().Head.Position, map[string]event.Position{}
	for i, e := range entries {
		switch next := head + event.Position(i) + 1; {
		case e.Position != next:
			return fmt.Errorf("an entry has position %d, but the next one is %d", e.Position, next)
		case s.events[e.ID] != 0 || added[e.ID] != 0:
			return fmt.Errorf("the log already holds event %q", e.ID)
		case !e.IsGap():
			added[e.ID] = e.Position
		}
	}
	maps.Copy(s.events, added)
	for _, e := range entries {
		s.entries = append(s.entries, copyEntry(e))
	}
	return nil
}

// Read implements event.Store.
func (s *Store) Read(ctx context.Context, after event.Position, limit int) (floor event.Point, entries []event.Entry, err error) {
	if err := s.lock(ctx); err != nil {
		return event.Point{}, nil, err
	}
	defer s.mu.Unlock()
	for _, e := range first(s.entries[s.heldThrough(after):], limit) {
		entries = append(entries, copyEntry(e))
	}
	return s.floor, entries, nil
}

// Find implements event.Store.
func (s *Store) Find(ctx context.Context, id string) (event.Entry, error) {
	if err := s.lock(ctx); err != nil {
		return event.Entry{}, err
	}
	defer s.mu.Unlock()
	position, ok := s.events[id]
	if !ok {
		return event.Entry{}, event.ErrNotFound
	}
	return copyEntry(s.entries[s.heldThrough(position)-1]), nil
}

// Prune implements event.Store.
func (s *Store) Prune(ctx context.Context, floor event.Point, ageFloor time.Time) error {
	if err := s.lockToWrite(ctx); err != nil {
		return err
	}
	defer s.mu.Unlock()
	if floor.Position > s.floor.Position {
		n := s.heldThrough(floor.Position)
		for _, e := range s.entries[:n] {
			delete(s.events, e.ID)
		}
		s.entries, s.floor = slices.Delete(s.entries, 0, n), floor
	}
	if ageFloor.After(s.ageFloor) {
		s.ageFloor = kept(ageFloor)
	}
	return nil
}

// heldThrough counts the entries up to and including a position.
func (s *Store) heldThrough(p event.Position) int {
	return int(min(max(p-s.floor.Position, 0), event.Position(len(s.entries))))
}

func copyEntry(e event.Entry) event.Entry {
	e.Data, e.Time, e.Recorded = slices.Clone(e.Data), kept(e.Time), kept(e.Recorded)
	return e
}
