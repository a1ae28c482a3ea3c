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
	"github.com/earshot-mcp/earshot/apps/worker/internal/statedir"
	"github.com/earshot-mcp/earshot/apps/worker/internal/store"
	"github.com/earshot-mcp/earshot/core/clock"
)

// openStore waits for a database that is away, since it often starts after the worker does.
func openStore(ctx context.Context, c config.Config, logger *slog.Logger) (store.Store, error) {
	place := store.Of(c)
	if !place.Shared() {
		return place.Open(ctx)
	}
	for wait := 250 * time.Millisecond; ; wait = min(2*wait, 5*time.Second) {
		opened, err := place.Open(ctx)
		if err == nil {
			if err = checkLeftBehind(ctx, c, opened); err == nil {
				return opened, nil
			}
			return nil, errors.Join(err, opened.Close())
		}
		if program.IsLasting(err) {
			return nil, fmt.Errorf("MCP_EVENTS_DATABASE_URL: %w", err)
		}
		if ctx.Err() == nil {
			logger.Warn("waiting for the database", "error", err)
		}
		if err := clock.Sleep(ctx, clock.System{}, wait); err != nil {
			return nil, err
		}
	}
}

// checkLeftBehind keeps a changed setting from silently dropping subscriptions and the reply ledger.
func checkLeftBehind(ctx context.Context, c config.Config, database store.Store) error {
	if empty, err := database.Empty(ctx); err != nil || !empty {
		return err
	}
	file := store.Place(statedir.StorePath(c.StateDir))
	old, err := file.OpenFilled(ctx)
	if errors.Is(err, store.ErrMissing) {
		return nil
	}
	if err != nil {
		return err
	}
	defer old.Close()
	return program.Lasting(fmt.Errorf("the Postgres database is empty, but %s holds data; "+
		"run earshot-worker copy-store --to URL with the URL in MCP_EVENTS_DATABASE_URL, or move that file away to start afresh", file))
}
