//go:build unix

package daemon

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/earshot-mcp/earshot/adapters/discord"
	"github.com/earshot-mcp/earshot/adapters/socket"
	"github.com/earshot-mcp/earshot/adapters/webhook"
	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/statedir"
	"github.com/earshot-mcp/earshot/contracts/schema"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/worker"
)

// assemble gives core's worker the settings and the real adapters.
func assemble(ctx context.Context, c config.Config, m *monitor, dir *statedir.Dir, store worker.Store,
	client *discord.Client, logger *slog.Logger) (_ *worker.Worker, err error) {
	sender := webhook.NewSender(webhook.SenderOptions{
		AllowLoopback: c.AllowLoopback, AllowCIDRs: c.AllowCIDRs, UserAgent: "Earshot/" + program.Version(),
	})
	wanted := worker.Config{
		Scope: c.Scope, Owner: c.Owner, Store: store, Discord: client, Poster: m.metrics.Poster(sender),
		Events: schema.Events(), Policy: c.Policy,
		MaxRecords: c.MaxRecords, Retention: c.Retention, LookBack: c.Backfill,
		OnlySubscribed: c.OnlySubscribed, NoTyping: !c.Typing,
		MaxRecipients: c.MaxRecipients, RetryWindow: c.RetryWindow, AllowLoopback: c.AllowLoopback,
		EncryptionKey: c.EncryptionKey, Version: m.self.Version, Host: m.self.Host,
		RevokeCommand: program.Name() + " subscriptions revoke",
		Explain:       func(err error) error { return explain(err, c) },
		Logger:        logger,
	}
	if c.Backfill == 0 {
		wanted.LookBack = worker.NoLookBack
	}
	if _, shared := store.(lease.Store); shared {
		if wanted.Name, wanted.Predecessor, err = dir.BeginRun(); err != nil {
			// Unrecorded, this run only makes the next one wait for its lease to run out.
			logger.Warn("this run's name is not stored", "error", err)
		}
	}
	return worker.Open(ctx, wanted)
}

// handler is the server's side of the worker. Its streams end with ctx.
func handler(ctx context.Context, w *worker.Worker, c config.Config, m *monitor, logger *slog.Logger) http.Handler {
	return socket.NewHandler(socket.Worker{
		Owner: c.Owner, Bot: c.Scope.Bot, Events: w.Events(), Feeds: w.Feeds(), Grants: w.Grants(), Trusted: w.Trusted(),
		Tools: m.metrics.Tools(w.Tools()), Health: w.Health, Logger: logger, Stopping: ctx,
	})
}
