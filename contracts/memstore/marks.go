package memstore

import (
	"context"

	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/message"
)

type markKey struct {
	scope        string
	conversation message.ID
}

// Marks implements backfill.Store.
func (s *Store) Marks(ctx context.Context, scope string) (marks []backfill.Mark, err error) {
	if err := s.lock(ctx); err != nil {
		return nil, err
	}
	defer s.mu.Unlock()
	for key, mark := range s.marks {
		if key.scope == scope {
			marks = append(marks, mark)
		}
	}
	return marks, nil
}

// SaveMarks implements backfill.Store.
func (s *Store) SaveMarks(ctx context.Context, scope string, save []backfill.Mark, forget []message.ID) error {
	if err := s.lockToWrite(ctx); err != nil {
		return err
	}
	defer s.mu.Unlock()
	for _, mark := range save {
		s.saveMark(scope, mark)
	}
	for _, conversation := range forget {
		delete(s.marks, markKey{scope, conversation})
	}
	return nil
}

func (s *Store) saveMark(scope string, mark backfill.Mark) {
	mark.Confirmed = kept(mark.Confirmed)
	s.marks[markKey{scope, mark.Conversation}] = mark
}
