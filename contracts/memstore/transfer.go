package memstore

import (
	"context"
	"slices"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/transfer"
)

// Empty implements transfer.Store.
func (s *Store) Empty(ctx context.Context) (bool, error) {
	if err := s.lock(ctx); err != nil {
		return false, err
	}
	defer s.mu.Unlock()
	return s.empty(), nil
}

func (s *Store) empty() bool { return s.floor.Position == 0 && len(s.items()) == 1 }

// Export implements transfer.Store.
func (s *Store) Export(ctx context.Context) transfer.Items {
	return func(yield func(transfer.Item, error) bool) {
		for _, item := range s.Clone().items() {
			if err := ctx.Err(); err != nil {
				yield(transfer.Item{}, err)
				return
			}
			if !yield(item, nil) {
				return
			}
		}
	}
}

func (s *Store) items() []transfer.Item {
	all := []transfer.Item{{Log: &transfer.Log{ID: s.logID, Floor: s.floor, AgeFloor: s.ageFloor}}}
	if s.identity != nil {
		all = append(all, transfer.Item{Identity: new(*s.identity)})
	}
	for _, e := range s.entries {
		all = append(all, transfer.Item{Entry: new(copyEntry(e))})
	}
	for _, sub := range s.allSubscriptions() {
		all = append(all, transfer.Item{Subscription: &sub})
	}
	for _, g := range s.giveUpsAt(func(event.Position) bool { return true }) {
		all = append(all, transfer.Item{GiveUp: &g})
	}
	for key, mark := range s.marks {
		all = append(all, transfer.Item{Mark: &transfer.Mark{Scope: key.scope, Mark: mark}})
	}
	for _, e := range s.repliesWhere(func(reply.Entry) bool { return true }) {
		all = append(all, transfer.Item{Reply: &e})
	}
	for name, content := range s.documents {
		all = append(all, transfer.Item{Document: &transfer.Document{Name: name, Content: slices.Clone(content)}})
	}
	return all
}

// Import implements transfer.Store.
func (s *Store) Import(ctx context.Context, items transfer.Items) error {
	if err := s.lockToWrite(ctx); err != nil {
		return err
	}
	defer s.mu.Unlock()
	if !s.empty() {
		return transfer.ErrNotEmpty
	}
	filled := New()
	for item, err := range items {
		if err == nil {
			err = filled.insert(item)
		}
		if err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	s.contents = filled.contents
	return nil
}

func (s *Store) insert(item transfer.Item) error {
	switch {
	case item.Log != nil:
		s.logID, s.floor, s.ageFloor = item.Log.ID, item.Log.Floor, kept(item.Log.AgeFloor)
	case item.Identity != nil:
		s.identity = new(*item.Identity)
	case item.Entry != nil:
		return s.append(*item.Entry)
	case item.Subscription != nil:
		s.subscriptions[item.Subscription.ID] = copySubscription(*item.Subscription)
	case item.GiveUp != nil:
		s.saveGiveUp(*item.GiveUp)
	case item.Mark != nil:
		s.saveMark(item.Mark.Scope, item.Mark.Mark)
	case item.Reply != nil:
		s.replies[item.Reply.Ref()] = copyReply(*item.Reply)
	default:
		s.documents[item.Document.Name] = slices.Clone(item.Document.Content)
	}
	return nil
}
