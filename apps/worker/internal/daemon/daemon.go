//go:build unix

// Package daemon runs core's worker as a process: in its state folder, on the real adapters, behind its sockets.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/statedir"
	"github.com/earshot-mcp/earshot/apps/worker/internal/store"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/seal"
	"github.com/earshot-mcp/earshot/core/worker"
)

// Run runs the worker until ctx ends or it cannot go on.
func Run(ctx context.Context, c config.Config, logger *slog.Logger) error {
	err := run(ctx, c, logger)
	if ctx.Err() != nil && (err == nil || errors.Is(err, context.Canceled)) {
		logger.Info("worker stopped")
		return nil
	}
	return explain(err, c)
}

func run(ctx context.Context, c config.Config, logger *slog.Logger) error {
	c.Retired.Warn(logger)
	if err := refuseBesideDiscordMCP(c); err != nil {
		return err
	}
	dir, err := statedir.Open(c.StateDir)
	if err != nil {
		return program.Lasting(err)
	}
	defer dir.Close()
	monitor := newMonitor(c)
	stopMonitor, err := monitor.start(c, dir, logger)
	if err != nil {
		return err
	}
	defer stopMonitor()
	// The identity comes before the store, so that a wrong bot never claims a new one.
	client, err := connect(ctx, c, logger)
	if err != nil {
		return err
	}
	opened, err := openStore(ctx, c, monitor, logger)
	if err != nil {
		return err
	}
	defer func() { _ = store.Close(opened) }()
	var listener net.Listener
	w, err := await(ctx, monitor, false, logger, func() (w *worker.Worker, err error) {
		if err := importDiscordMCP(ctx, c, opened, logger); err != nil {
			return nil, err
		}
		// The socket comes first, so that a worker that cannot have it never claims or seals the store.
		if listener, err = dir.Listen(c.Socket, c.SocketGroup); err != nil {
			return nil, program.Lasting(err)
		}
		if w, err = assemble(ctx, c, monitor, dir, opened, client, logger); err != nil {
			_ = listener.Close()
		}
		return w, err
	})
	if err != nil {
		return err
	}
	defer listener.Close()

	monitor.watch(w, c, opened)
	logger.Info("worker ready", "version", program.Version(), "bot", c.Scope.Bot, "socket", c.Socket)
	return w.Run(ctx, func(ctx context.Context) error {
		return program.Serve(ctx, listener, handler(ctx, w, c, monitor, logger), logger)
	})
}

// explain adds the fix to the errors that a restart cannot mend, and marks them.
func explain(err error, c config.Config) error {
	switch {
	case errors.Is(err, event.ErrFull):
		return program.Lasting(fmt.Errorf("the store holds its limit of %d events; raise MCP_EVENTS_MAX_RECORDS or lower MCP_EVENTS_RETENTION_DAYS, and backfill recovers what was missed", c.MaxRecords))
	case errors.Is(err, worker.ErrNearlyFull):
		return fmt.Errorf("%w; raise MCP_EVENTS_MAX_RECORDS or lower MCP_EVENTS_RETENTION_DAYS", err)
	case errors.Is(err, inbox.ErrForeignStore):
		place := "MCP_EVENTS_STATE_DIR"
		if c.OwnStore != nil {
			place = "store"
		} else if c.DatabaseURL != "" {
			place = "MCP_EVENTS_DATABASE_URL"
		}
		return program.Lasting(fmt.Errorf("%w; set DISCORD_EXPECTED_BOT_ID and MCP_EVENTS_OWNER back, or choose another %s", err, place))
	case errors.Is(err, seal.ErrKeyMissing), errors.Is(err, seal.ErrKeyWrong):
		return program.Lasting(fmt.Errorf("%w; set MCP_EVENTS_ENCRYPTION_KEY to the key that sealed them, or, if that is lost, run "+program.Name()+" forget-key", err))
	case report.ConditionOf(err) == report.Damaged && !program.IsLasting(err):
		return program.Lasting(fmt.Errorf("%s: %w", store.Of(c), err))
	case worker.Lasting(err):
		return program.Lasting(err)
	}
	return err
}
