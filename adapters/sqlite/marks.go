package sqlite

import (
	"context"

	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/message"
)

func markFields(m *backfill.Mark) []any {
	return []any{(*decimal)(&m.Conversation), (*decimal)(&m.Last), (*millis)(&m.Confirmed)}
}

// Marks implements backfill.Store.
func (s *Store) Marks(ctx context.Context, scope string) ([]backfill.Mark, error) {
	return read(ctx, s.db, func(c *conn) ([]backfill.Mark, error) {
		return list(c, markFields, `SELECT conversation, last, confirmed FROM marks WHERE scope = ?`, scope)
	})
}

// SaveMarks implements backfill.Store.
func (s *Store) SaveMarks(ctx context.Context, scope string, save []backfill.Mark, forget []message.ID) error {
	return s.db.write(ctx, func(c *conn) error {
		for _, mark := range save {
			if err := saveMark(c, scope, mark); err != nil {
				return err
			}
		}
		for _, conversation := range forget {
			if err := c.exec(`DELETE FROM marks WHERE scope = ? AND conversation = ?`, scope, decimal(conversation)); err != nil {
				return err
			}
		}
		return nil
	})
}

func saveMark(c *conn, scope string, mark backfill.Mark) error {
	return c.exec(`REPLACE INTO marks (conversation, last, confirmed, scope) VALUES (?, ?, ?, ?)`, append(markFields(&mark), scope)...)
}
