package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/earshot-mcp/earshot/core/inbox"
)

const (
	insertIdentity = `INSERT INTO earshot_identity (bot, owner) VALUES ($1, $2) ON CONFLICT DO NOTHING`
	selectIdentity = `SELECT bot, owner FROM earshot_identity`
)

func identityFields(i *inbox.Identity) []any { return []any{(*snowflake)(&i.Bot), (*text)(&i.Owner)} }

// Claim implements inbox.Store.
func (s *Store) Claim(ctx context.Context, identity inbox.Identity) (stored inbox.Identity, err error) {
	err = s.db.write(ctx, noLock, func(b *pgx.Batch) {
		b.Queue(insertIdentity, identityFields(&identity)...)
		scanRow(b, identityFields(&stored), selectIdentity)
	})
	return stored, err
}

// Usage implements inbox.Store.
func (s *Store) Usage(ctx context.Context, source string, after, until time.Time) (usage inbox.Usage, err error) {
	err = s.db.read(ctx, func(b *pgx.Batch) {
		scanRow(b, []any{&usage.InSpan, &usage.Held, &usage.All}, `SELECT
			(SELECT count(*) FROM earshot_entries WHERE source = $1 AND source <> '' AND time > $2 AND time <= $3),
			coalesce((SELECT held FROM earshot_sources WHERE source = $1 AND source <> ''), 0),
			coalesce((SELECT held FROM earshot_sources WHERE source = ''), 0)`,
			text(source), after.UnixMilli(), until.UnixMilli())
	})
	return usage, err
}
