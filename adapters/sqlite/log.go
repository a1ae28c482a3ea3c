package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
)

const entryColumns = `position, check_value, event_id, name, time, source, data, recorded`

// hasEventID repeats the condition of entries_by_event, without which SQLite would not use that index.
const hasEventID = `event_id = ? AND event_id <> ''`

func entryFields(e *event.Entry) []any {
	return []any{
		(*int64)(&e.Position), &e.Check, &e.ID, &e.Name, (*millis)(&e.Time), &e.Source,
		(*[]byte)(&e.Data), (*millis)(&e.Recorded),
	}
}

// Bounds implements event.Store.
func (s *Store) Bounds(ctx context.Context) (event.Bounds, error) { return read(ctx, s.db, loadBounds) }

func loadBounds(c *conn) (b event.Bounds, err error) {
	var gaps int
	err = c.scan([]any{&b.LogID, &b.Floor.Position, &b.Floor.Check, &b.Head.Position, &b.Head.Check, (*millis)(&b.AgeFloor), &gaps}, `
		SELECT id, floor_position, floor_check, coalesce(position, floor_position), coalesce(check_value, floor_check), age_floor, gaps
		FROM log LEFT JOIN entries ON position = (SELECT max(position) FROM entries)`)
	b.Events = int(b.Head.Position-b.Floor.Position) - gaps
	return b, err
}

// Append implements event.Store.
func (s *Store) Append(ctx context.Context, ids []string, plan func(event.Bounds, map[string]bool) []event.Entry) error {
	return s.db.write(ctx, func(c *conn) error {
		bounds, err := loadBounds(c)
		if err != nil {
			return err
		}
		held, err := heldAmong(c, ids)
		if err != nil {
			return err
		}
		for i, e := range plan(bounds, held) {
			if err := insertEntry(c, &e, bounds.Head.Position+event.Position(i)+1); err != nil {
				return err
			}
		}
		return nil
	})
}

func insertEntry(c *conn, e *event.Entry, next event.Position) error {
	if e.Position != next {
		return fmt.Errorf("an entry has position %d, but the next one is %d", e.Position, next)
	}
	// OR ROLLBACK spares SQLite a journal with which to undo this one statement.
	return c.exec(`INSERT OR ROLLBACK INTO entries (`+entryColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		int64(e.Position), e.Check, e.ID, e.Name, millis(e.Time), e.Source, []byte(e.Data), millis(e.Recorded))
}

func heldAmong(c *conn, ids []string) (map[string]bool, error) {
	held := map[string]bool{}
	found := []any{new(int64)}
	for _, id := range ids {
		switch err := c.scan(found, `SELECT 1 FROM entries WHERE `+hasEventID, id); {
		case err == nil:
			held[id] = true
		case !errors.Is(err, sql.ErrNoRows):
			return nil, err
		}
	}
	return held, nil
}

// Read implements event.Store.
func (s *Store) Read(ctx context.Context, after event.Position, limit int) (floor event.Point, entries []event.Entry, err error) {
	entries, err = read(ctx, s.db, func(c *conn) ([]event.Entry, error) {
		if err := c.scan([]any{(*int64)(&floor.Position), &floor.Check}, `SELECT floor_position, floor_check FROM log`); err != nil {
			return nil, err
		}
		return list(c, entryFields, `SELECT `+entryColumns+` FROM entries WHERE position > ? ORDER BY position`+limitClause, after, limit)
	})
	return floor, entries, err
}

// Find implements event.Store.
func (s *Store) Find(ctx context.Context, id string) (event.Entry, error) {
	return read(ctx, s.db, func(c *conn) (event.Entry, error) {
		return one(c, entryFields, event.ErrNotFound, `SELECT `+entryColumns+` FROM entries WHERE `+hasEventID, id)
	})
}

// Prune implements event.Store.
func (s *Store) Prune(ctx context.Context, floor event.Point, ageFloor time.Time) error {
	return s.db.write(ctx, func(c *conn) error {
		if err := c.exec(`DELETE FROM entries WHERE position <= ?`, floor.Position); err != nil {
			return err
		}
		err := c.exec(`UPDATE log SET floor_position = ?1, floor_check = ?2 WHERE floor_position < ?1`, floor.Position, floor.Check)
		if err != nil {
			return err
		}
		return c.exec(`UPDATE log SET age_floor = ?1 WHERE age_floor IS NULL OR age_floor < ?1`, millis(ageFloor))
	})
}
