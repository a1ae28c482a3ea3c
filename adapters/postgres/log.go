package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/earshot-mcp/earshot/core/event"
)

const (
	entryColumns  = `position, check_value, event_id, name, time, source, data, recorded`
	selectEntries = `SELECT ` + entryColumns + ` FROM earshot_entries`
	// isEvent repeats the condition of earshot_entries_by_event, without which that index would not be used.
	isEvent = `event_id <> ''`

	selectBounds = `SELECT id, floor_position, floor_check, coalesce(position, floor_position), coalesce(check_value, floor_check),
			age_floor, coalesce(position - floor_position, 0) - gaps
		FROM earshot_log LEFT JOIN (SELECT position, check_value FROM earshot_entries ORDER BY position DESC LIMIT 1) head ON true`
)

func entryFields(e *event.Entry) []any {
	return []any{
		(*int64)(&e.Position), &e.Check, (*text)(&e.ID), (*text)(&e.Name), (*millis)(&e.Time), (*text)(&e.Source),
		(*blob)(&e.Data), (*millis)(&e.Recorded),
	}
}

func boundsFields(b *event.Bounds) []any {
	return []any{&b.LogID, &b.Floor.Position, &b.Floor.Check, &b.Head.Position, &b.Head.Check, (*millis)(&b.AgeFloor), &b.Events}
}

// Bounds implements event.Store.
func (s *Store) Bounds(ctx context.Context) (bounds event.Bounds, err error) {
	err = s.db.read(ctx, func(b *pgx.Batch) { scanRow(b, boundsFields(&bounds), selectBounds) })
	return bounds, err
}

// Append implements event.Store.
func (s *Store) Append(ctx context.Context, ids []string, plan func(event.Bounds, map[string]bool) []event.Entry) error {
	wanted := make([][]byte, len(ids))
	for i, id := range ids {
		wanted[i] = []byte(id)
	}
	var bounds event.Bounds
	var found []text
	return s.db.update(ctx, logLock, func(b *pgx.Batch) {
		scanRow(b, boundsFields(&bounds), selectBounds)
		// As a subquery, each id is looked up in the index, whatever the planner believes of the table's size.
		scanAll(b, &found, func(id *text) []any { return []any{id} }, `SELECT id FROM unnest($1::bytea[]) id
			WHERE (SELECT true FROM earshot_entries WHERE event_id = id AND `+isEvent+`)`, wanted)
	}, func(b *pgx.Batch) error {
		held := make(map[string]bool, len(found))
		for _, id := range found {
			held[string(id)] = true
		}
		entries := plan(bounds, held)
		if len(entries) == 0 {
			return nil
		}
		s.notify(b, appended)
		return insertEntries(b, bounds.Head.Position, entries)
	})
}

// insertEntries adds entries after the head, and counts them.
func insertEntries(b *pgx.Batch, head event.Position, entries []event.Entry) error {
	n := len(entries)
	positions, checks := make([]int64, n), make([]int64, n)
	times, recorded := make([]pgtype.Int8, n), make([]pgtype.Int8, n)
	ids, names, sources, data := make([][]byte, n), make([][]byte, n), make([][]byte, n), make([][]byte, n)
	gaps, sourced := 0, false
	for i, e := range entries {
		if next := head + event.Position(i) + 1; e.Position != next {
			return fmt.Errorf("an entry has position %d, but the next one is %d", e.Position, next)
		}
		positions[i], checks[i] = int64(e.Position), e.Check
		times[i], recorded[i] = millis(e.Time).column(), millis(e.Recorded).column()
		ids[i], names[i], sources[i], data[i] = []byte(e.ID), []byte(e.Name), []byte(e.Source), e.Data
		if sourced = sourced || e.Source != ""; e.IsGap() {
			gaps++
		}
	}
	b.Queue(`INSERT INTO earshot_entries (`+entryColumns+`) SELECT * FROM
		unnest($1::bigint[], $2::bigint[], $3::bytea[], $4::bytea[], $5::bigint[], $6::bytea[], $7::bytea[], $8::bigint[])`,
		positions, checks, ids, names, times, sources, data, recorded)
	if gaps > 0 {
		b.Queue(`UPDATE earshot_log SET gaps = gaps + $1`, gaps)
	}
	if sourced {
		b.Queue(`INSERT INTO earshot_sources AS s SELECT coalesce(source, ''), count(*) FROM unnest($1::bytea[]) source
			WHERE source <> '' GROUP BY ROLLUP (source) ON CONFLICT (source) DO UPDATE SET held = s.held + excluded.held`, sources)
	}
	return nil
}

// Read implements event.Store.
func (s *Store) Read(ctx context.Context, after event.Position, limit int) (floor event.Point, entries []event.Entry, err error) {
	err = s.db.read(ctx, func(b *pgx.Batch) {
		scanRow(b, []any{(*int64)(&floor.Position), &floor.Check}, `SELECT floor_position, floor_check FROM earshot_log`)
		// Positions have no holes, so the upper end spares the server the rest of the log under any plan.
		scanAll(b, &entries, entryFields, selectEntries+` WHERE position > $1
			AND position <= (SELECT least(greatest($1, floor_position)::numeric + $2::bigint, 9223372036854775807)::bigint FROM earshot_log)
			ORDER BY position`, int64(after), max(limit, 0))
	})
	if err != nil {
		return event.Point{}, nil, err
	}
	return floor, entries, nil
}

// Find implements event.Store.
func (s *Store) Find(ctx context.Context, id string) (event.Entry, error) {
	return one(ctx, s.db, entryFields, event.ErrNotFound, selectEntries+` WHERE event_id = $1 AND `+isEvent, text(id))
}

// Prune implements event.Store.
func (s *Store) Prune(ctx context.Context, floor event.Point, ageFloor time.Time) error {
	return s.db.write(ctx, logLock, func(b *pgx.Batch) {
		b.Queue(`WITH gone AS (
				DELETE FROM earshot_entries WHERE position > (SELECT floor_position FROM earshot_log) AND position <= $1 RETURNING event_id, source
			), counted AS (
				SELECT coalesce(source, '') AS source, count(*) FROM gone WHERE source <> '' GROUP BY ROLLUP (gone.source)
			), lessened AS (
				UPDATE earshot_sources s SET held = held - count FROM counted WHERE s.source = counted.source AND held > count
			), emptied AS (
				DELETE FROM earshot_sources s USING counted WHERE s.source = counted.source AND held <= count
			)
			UPDATE earshot_log SET gaps = gaps - (SELECT count(*) FROM gone WHERE event_id = ''),
				floor_check = CASE WHEN floor_position < $1 THEN $2 ELSE floor_check END,
				floor_position = greatest(floor_position, $1), age_floor = greatest(age_floor, $3)`,
			int64(floor.Position), floor.Check, millis(ageFloor))
	})
}
