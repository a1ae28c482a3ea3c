//go:build unix

package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/store"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/report"
)

// openStore opens the store in use, unless that would leave data behind in the state folder.
func openStore(ctx context.Context, c config.Config, m *monitor, logger *slog.Logger) (store.Store, error) {
	place := store.Of(c)
	opened, err := await(ctx, m, place.IsPostgres(), logger, func() (store.Store, error) { return place.Open(ctx) })
	if place.IsPostgres() && program.IsLasting(err) {
		return nil, fmt.Errorf("MCP_EVENTS_DATABASE_URL: %w", err)
	}
	if err != nil || place.IsFile() {
		return opened, err
	}
	if err := checkLeftBehind(ctx, c, opened); err != nil {
		return nil, errors.Join(err, store.Close(opened))
	}
	return opened, nil
}

// await repeats a step of the start while the store has no room or takes no writes. With remote it also
// waits for a database that is away, since that often starts after the worker does.
func await[T any](ctx context.Context, m *monitor, remote bool, logger *slog.Logger, step func() (T, error)) (T, error) {
	defer m.trouble.Store(nil)
	since := time.Now()
	for wait := 250 * time.Millisecond; ; wait = min(2*wait, 5*time.Second) {
		result, err := step()
		switch condition := report.ConditionOf(err); {
		case err == nil, program.IsLasting(err), ctx.Err() != nil:
			return result, err
		case condition == report.NoRoom, condition == report.ReadOnly:
			m.trouble.Store(&report.Trouble{Condition: condition, Cause: err.Error(), Since: since})
			logger.Error("the store fails", "condition", condition, "error", err, "fix", condition.Fix())
		case remote:
			m.trouble.Store(nil)
			logger.Warn("waiting for the database", "error", err)
		default:
			return result, err
		}
		if err := clock.Sleep(ctx, clock.System{}, wait); err != nil {
			return result, err
		}
	}
}

// checkLeftBehind keeps a change of store from silently dropping subscriptions and the reply ledger.
func checkLeftBehind(ctx context.Context, c config.Config, opened store.Store) error {
	if unused, err := store.Unused(ctx, opened); err != nil || !unused {
		return err
	}
	place, file := store.Of(c), store.File(c)
	old, err := file.OpenFilled(ctx)
	if errors.Is(err, store.ErrMissing) {
		return nil
	}
	if err != nil {
		return err
	}
	_ = store.Close(old) // it was only read
	if _, err := store.Whole(opened); err != nil {
		return fmt.Errorf("%s holds data, and %w; move that file away to start afresh", file, err)
	}
	name, fix := "the Postgres database", place.CopyCommand()+" with the URL in MCP_EVENTS_DATABASE_URL"
	if place.IsOwn() {
		name, fix = "this program's own store", place.CopyCommand()
	}
	return program.Lasting(fmt.Errorf("%s is empty, but %s holds data; run %s, or move that file away to start afresh",
		name, file, fix))
}
