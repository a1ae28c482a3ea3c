//go:build unix

// Package daemon wires core to the adapters and runs the worker.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/earshot-mcp/earshot/adapters/discord"
	"github.com/earshot-mcp/earshot/adapters/socket"
	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/statedir"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/seal"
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
	monitor := newMonitor()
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
	store, err := openStore(ctx, c, logger)
	if err != nil {
		return err
	}
	defer store.Close()
	if err := importDiscordMCP(ctx, c, store, logger); err != nil {
		return err
	}
	listener, err := dir.Listen(c.Socket, c.SocketGroup)
	if err != nil {
		return program.Lasting(err)
	}
	defer listener.Close()
	w, err := assemble(ctx, c, monitor, dir, store, client, logger)
	if err != nil {
		return err
	}

	monitor.watch(w)
	logger.Info("worker ready", "version", program.Version(), "bot", c.Scope.Bot, "socket", c.Socket)
	err = runStages(ctx,
		w.attend,
		untilDone(w.publishNews),
		func(ctx context.Context) error { return program.Serve(ctx, listener, w.handler(ctx), logger) },
		func(ctx context.Context) error {
			<-ctx.Done()
			w.typing.Close()
			w.desk.Ledger.Close()
			return nil
		},
		w.lead,
	)
	w.publishEnd(ctx, err)
	return err
}

// changed says that another process has written subscriptions or grants.
func (w *worker) changed() {
	w.subscriptions.Wake()
	w.grants.Wake()
}

// handler is the server's side of the worker. Its streams end with ctx.
func (w *worker) handler(ctx context.Context) http.Handler {
	return socket.NewHandler(socket.Worker{
		Owner: w.config.Owner, Bot: w.config.Scope.Bot,
		Events: w.grants.Events(w.subscriptions), Feeds: w.grants.Feeds(w.feeds), Grants: w.grants,
		Trusted: inbox.Trusted{Desk: w.desk, Feed: w.feeds},
		Tools:   w.metrics.Tools(w.config.Policy.Guard(w.desk)), Health: w.health, Logger: w.logger, Stopping: ctx,
	})
}

// explain adds the fix to the errors that a restart cannot mend, and marks them.
func explain(err error, c config.Config) error {
	switch {
	case errors.Is(err, event.ErrFull):
		return program.Lasting(fmt.Errorf("the store holds its limit of %d events; raise MCP_EVENTS_MAX_RECORDS or lower MCP_EVENTS_RETENTION_DAYS, and backfill recovers what was missed", c.MaxRecords))
	case errors.Is(err, inbox.ErrForeignStore):
		place := "MCP_EVENTS_STATE_DIR"
		if c.DatabaseURL != "" {
			place = "MCP_EVENTS_DATABASE_URL"
		}
		return program.Lasting(fmt.Errorf("%w; set DISCORD_EXPECTED_BOT_ID and MCP_EVENTS_OWNER back, or choose another %s", err, place))
	case errors.Is(err, seal.ErrKeyMissing), errors.Is(err, seal.ErrKeyWrong):
		return program.Lasting(fmt.Errorf("%w; set MCP_EVENTS_ENCRYPTION_KEY to the key that sealed them, or, if that is lost, run earshot-worker forget-key", err))
	case errors.As(err, new(*discord.FatalError)):
		return program.Lasting(err)
	}
	return err
}
