package sqlite

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/inbox"
)

func identityFields(i *inbox.Identity) []any { return []any{(*decimal)(&i.Bot), &i.Owner} }

// Claim implements inbox.Store.
func (s *Store) Claim(ctx context.Context, identity inbox.Identity) (stored inbox.Identity, err error) {
	err = s.db.write(ctx, func(c *conn) error {
		if err := offerIdentity(c, identity); err != nil {
			return err
		}
		return c.scan(identityFields(&stored), `SELECT bot, owner FROM identity`)
	})
	return stored, err
}

func offerIdentity(c *conn, identity inbox.Identity) error {
	return c.exec(`INSERT INTO identity (only, bot, owner) VALUES (1, ?, ?) ON CONFLICT DO NOTHING`, identityFields(&identity)...)
}

// Usage implements inbox.Store.
func (s *Store) Usage(ctx context.Context, source string, after, until time.Time) (inbox.Usage, error) {
	return read(ctx, s.db, func(c *conn) (usage inbox.Usage, err error) {
		err = c.scan([]any{&usage.InSpan, &usage.Held, &usage.All}, `SELECT
			(SELECT count(*) FROM entries WHERE source = ?1 AND source <> '' AND time > ?2 AND time <= ?3),
			coalesce((SELECT held FROM sources WHERE source = ?1 AND source <> ''), 0),
			coalesce((SELECT held FROM sources WHERE source = ''), 0)`,
			source, after.UnixMilli(), until.UnixMilli())
		return usage, err
	})
}
