package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/earshot-mcp/earshot/core/lease"
)

// Each of these writes is one round trip, so a worker cannot freeze while it has the lease's row locked.
const (
	running  = `expires > clock_timestamp()`
	afterTTL = `clock_timestamp() + $2::bigint * interval '1 microsecond'`
)

// A term ends with the server that gave it. The next server may be a replica that lacks the last
// commits, and a holder that went on from the positions in its memory would step over new entries.
const (
	sameServer = `server = pg_postmaster_start_time()`
	// The leap passes any term that such a replica has not heard of.
	nextTerm = `term + CASE WHEN NOT ` + sameServer + ` THEN 1000 ELSE 1 END`
)

// TakeLease implements lease.Store. It waits for the writes that the last term has begun.
func (s *Store) TakeLease(ctx context.Context, worker string, ttl time.Duration) (term lease.Term, err error) {
	err = s.leases.write(ctx, noLock, func(b *pgx.Batch) {
		term = 0
		scanRow(b, []any{&term}, `UPDATE earshot_lease SET term = `+nextTerm+`, worker = $1, expires = `+afterTTL+`,
			server = pg_postmaster_start_time() WHERE worker = $1 OR NOT `+running+` RETURNING term`, text(worker), ttl.Microseconds())
	})
	if err != nil {
		return 0, err
	}
	return term, nil
}

// RenewLease implements lease.Store.
func (s *Store) RenewLease(ctx context.Context, term lease.Term, ttl time.Duration) error {
	var renewed bool
	err := s.leases.write(ctx, noLock, func(b *pgx.Batch) {
		renewed = false
		scanRow(b, []any{&renewed}, `UPDATE earshot_lease SET expires = `+afterTTL+`
			WHERE term = $1 AND `+running+` AND `+sameServer+` RETURNING true`, int64(term), ttl.Microseconds())
	})
	if err == nil && !renewed {
		return lease.ErrLost
	}
	return err
}

// ReleaseLease implements lease.Store.
func (s *Store) ReleaseLease(ctx context.Context, worker string) error {
	return s.leases.write(ctx, noLock, func(b *pgx.Batch) {
		b.Queue(`WITH released AS (UPDATE earshot_lease SET expires = '-infinity' WHERE worker = $1 AND `+running+` RETURNING 1)
			SELECT pg_notify($2, $3) FROM released`, text(worker), s.channel, s.payload(freed))
	})
}

// Attend implements lease.Store.
func (s *Store) Attend(ctx context.Context, worker string, ttl time.Duration) error {
	return s.leases.write(ctx, noLock, func(b *pgx.Batch) {
		b.Queue(`INSERT INTO earshot_workers VALUES ($1, `+afterTTL+`) ON CONFLICT (worker) DO UPDATE SET expires = excluded.expires`,
			text(worker), ttl.Microseconds())
		b.Queue(`DELETE FROM earshot_workers WHERE worker IN (
			SELECT worker FROM earshot_workers WHERE expires < clock_timestamp() - interval '1 hour' FOR UPDATE SKIP LOCKED)`)
	})
}

// Roll implements lease.Store.
func (s *Store) Roll(ctx context.Context) (map[string]bool, error) {
	type attendance struct {
		worker text
		alive  bool
	}
	all, err := list(ctx, s.leases, func(a *attendance) []any { return []any{&a.worker, &a.alive} },
		`SELECT worker, `+running+` FROM earshot_workers`)
	if err != nil {
		return nil, err
	}
	alive := make(map[string]bool, len(all))
	for _, a := range all {
		alive[string(a.worker)] = a.alive
	}
	return alive, nil
}
