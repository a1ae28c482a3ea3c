package memstore

import (
	"cmp"
	"context"
	"slices"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/reply"
)

// Reply implements reply.Store.
func (s *Store) Reply(ctx context.Context, eventID string) (reply.Entry, error) {
	if err := s.lock(ctx); err != nil {
		return reply.Entry{}, err
	}
	defer s.mu.Unlock()
	entry, ok := s.replies[eventID]
	if !ok {
		return reply.Entry{}, reply.ErrNotFound
	}
	return copyReply(entry), nil
}

// UpdateReply implements reply.Store.
func (s *Store) UpdateReply(ctx context.Context, eventID string, update func(*reply.Entry) error) error {
	if err := s.lockToWrite(ctx); err != nil {
		return err
	}
	defer s.mu.Unlock()
	entry := copyReply(s.replies[eventID])
	if err := update(&entry); err != nil {
		return err
	}
	if len(entry.Parts) == 0 {
		delete(s.replies, eventID)
		return nil
	}
	entry.EventID = eventID
	s.replies[eventID] = copyReply(entry)
	return nil
}

// UnsettledReplies implements reply.Store.
func (s *Store) UnsettledReplies(ctx context.Context) ([]reply.Entry, error) {
	if err := s.lock(ctx); err != nil {
		return nil, err
	}
	defer s.mu.Unlock()
	return s.repliesWhere(reply.Entry.Unsettled), nil
}

// PruneReplies implements reply.Store.
func (s *Store) PruneReplies(ctx context.Context, through event.Position, limit int) (int, error) {
	if err := s.lockToWrite(ctx); err != nil {
		return 0, err
	}
	defer s.mu.Unlock()
	old := first(s.repliesWhere(func(e reply.Entry) bool { return e.Position <= through && !e.Unsettled() }), limit)
	for _, e := range old {
		delete(s.replies, e.EventID)
	}
	return len(old), nil
}

func (s *Store) repliesWhere(wanted func(reply.Entry) bool) (found []reply.Entry) {
	for _, e := range s.replies {
		if wanted(e) {
			found = append(found, copyReply(e))
		}
	}
	slices.SortFunc(found, func(a, b reply.Entry) int { return cmp.Compare(a.Position, b.Position) })
	return found
}

func copyReply(e reply.Entry) reply.Entry {
	e.Created, e.Parts = kept(e.Created), slices.Clone(e.Parts)
	for i := range e.Parts {
		e.Parts[i].Deadline = kept(e.Parts[i].Deadline)
	}
	return e
}
