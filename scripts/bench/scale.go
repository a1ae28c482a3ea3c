package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

const (
	smallStore = 10_000
	// largeStore has a reserve, so that a million is left after cleanup has had its turns.
	largeStore = 1_200_000
	million    = 1_000_000
	// storedAge is within the default retention, and past the one that turns cleanup on.
	storedAge   = 72 * time.Hour
	withCleanup = "MCP_EVENTS_RETENTION_DAYS=1"

	startUp, status = "start-up, ms", "status, ms"
)

// scale compares a small store with a large one, and with the large one while cleanup runs.
func scale(ctx context.Context, l *lab, r *report) error {
	const small, large, cleaning = "10,000", "over 1,000,000", "over 1,000,000, in cleanup"
	big, err := l.stocked(ctx, largeStore)
	if err != nil {
		return err
	}
	t := newTable("Stored events", small, large, cleaning)
	err = interleave(l.rounds, t.rows, func(row string) error {
		record := func(column string, value float64) { t.add(row, column, value) }
		switch row {
		case large:
			return big.visit(ctx, record, million, false)
		case cleaning:
			return big.visit(ctx, record, million, true)
		}
		fresh, err := l.stocked(ctx, smallStore) // a visit adds half as many again
		if err != nil {
			return err
		}
		return fresh.visit(ctx, record, smallStore, false)
	})
	if err != nil {
		return err
	}
	r.show(t)
	for _, name := range []string{large, cleaning} {
		worst := t.ratio(rate, small, name)
		for _, column := range []string{p50, startUp, status, workerMemory} {
			worst = max(worst, t.ratio(column, name, small))
		}
		r.expect(name+", against 10,000: the worst of the five ratios", worst, atMost, 1.5)
	}
	return nil
}

// visit starts a stocked entrant, measures it and stops it. It fails unless the store was as large, and cleanup as busy, as claimed.
func (e *entrant) visit(ctx context.Context, record func(column string, value float64), least float64, cleanup bool) error {
	defer e.stop()
	settings := []string{withMetrics}
	if cleanup {
		settings = append(settings, withCleanup)
	}
	began := time.Now()
	if err := e.startEarshot(ctx, settings...); err != nil {
		return err
	}
	record(startUp, milliseconds(time.Since(began)))
	if err := e.open(ctx); err != nil {
		return err
	}
	before, err := e.metric(ctx, "earshot_events_stored")
	if err != nil {
		return err
	}
	latencies, err := e.paced(ctx, e.lab.paced)
	if err != nil {
		return err
	}
	record(p50, latencies.median())
	perSecond, err := e.burst(ctx, e.lab.burst)
	if err != nil {
		return err
	}
	record(rate, perSecond)
	time.Sleep(settle) // status waits for progress that is not saved yet
	began = time.Now()
	command, err := launch.Start(e.command(e.lab.binary("worker"), nil, "status"))
	if err != nil {
		return err
	}
	if command.Exit(ctx) != 0 {
		return fmt.Errorf("status failed: %s", command.Log())
	}
	record(status, milliseconds(time.Since(began)))
	mib, err := resident(e.processes[0])
	if err != nil {
		return err
	}
	record(workerMemory, mib)
	after, err := e.metric(ctx, "earshot_events_stored")
	removed := before + float64(e.lab.paced+e.lab.burst) - after
	if err == nil && (after < least || cleanup != (removed > 0)) {
		return fmt.Errorf("the store holds %.0f events after cleanup removed %.0f, which is not what was to be measured", after, removed)
	}
	record("removed meanwhile", removed)
	return err
}

// stocked returns a stopped Earshot whose store holds so many events. They are written with SQL: the gateway would take minutes.
func (l *lab) stocked(ctx context.Context, count int) (*entrant, error) {
	e, err := l.prepare(ctx, l.earshot, 1)
	if err == nil {
		err = e.startWorker(ctx)
	}
	if err != nil {
		return nil, err
	}
	e.stop()
	driver, source, entries, binary := "sqlite", filepath.Join(e.home, "state", "earshot.sqlite"), "entries", "BLOB"
	id := "'discord_dm_' || (1000000000000000000 + n)"
	finish := "PRAGMA wal_checkpoint(TRUNCATE)"
	if e.database != "" {
		driver, source, entries, binary = "pgx", e.database, "earshot_entries", "bytea"
		id, finish = "("+id+")::bytea", "CHECKPOINT"
	}
	db, err := sql.Open(driver, source)
	if err != nil {
		return nil, err
	}
	data := `{"message_id":"1000000000000000000","channel_id":"1000000000000000001","author_id":"1000000000000000002","author_name":"Author",` +
		`"timestamp":"2026-01-01T00:00:00.000Z","text":"` + filler + `","reply_reference":null,"attachment_count":0}`
	at := fmt.Sprint(time.Now().Add(-storedAge).UnixMilli(), " + n")
	_, err = db.ExecContext(ctx, fmt.Sprintf(`WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)
		INSERT INTO %s SELECT n, n, %s, 'message.created', %s, '', CAST('%s' AS %s), %s FROM numbers; %s`,
		count, entries, id, at, data, binary, at, finish))
	return e, errors.Join(err, db.Close())
}
