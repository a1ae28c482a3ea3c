package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/transfer"
)

const markColumns = `conversation, last, confirmed`

var saveMark = upsert("earshot_marks", "scope, conversation", markColumns+`, scope`)

func markFields(m *backfill.Mark) []any {
	return []any{(*snowflake)(&m.Conversation), (*snowflake)(&m.Last), (*millis)(&m.Confirmed)}
}

func scopedMarkFields(m *transfer.Mark) []any { return append(markFields(&m.Mark), (*text)(&m.Scope)) }

// Marks implements backfill.Store.
func (s *Store) Marks(ctx context.Context, scope string) ([]backfill.Mark, error) {
	return list(ctx, s.db, markFields, `SELECT `+markColumns+` FROM earshot_marks WHERE scope = $1`, text(scope))
}

// SaveMarks implements backfill.Store.
func (s *Store) SaveMarks(ctx context.Context, scope string, save []backfill.Mark, forget []message.ID) error {
	return s.db.write(ctx, lockOf("marks", scope), func(b *pgx.Batch) {
		for _, mark := range save {
			b.Queue(saveMark, scopedMarkFields(&transfer.Mark{Scope: scope, Mark: mark})...)
		}
		for _, conversation := range forget {
			b.Queue(`DELETE FROM earshot_marks WHERE scope = $1 AND conversation = $2`, text(scope), snowflake(conversation))
		}
	})
}
