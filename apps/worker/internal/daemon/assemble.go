package daemon

import (
	"context"
	"crypto/rand"
	"log/slog"

	"github.com/earshot-mcp/earshot/adapters/discord"
	"github.com/earshot-mcp/earshot/adapters/sqlite"
	"github.com/earshot-mcp/earshot/adapters/webhook"
	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/contracts/schema"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// worker is core's use cases on the real adapters.
type worker struct {
	subscriptions *subscription.Service
	inbox         *inbox.Inbox
	desk          inbox.Desk
}

func assemble(ctx context.Context, c config.Config, store *sqlite.Store, client *discord.Client, logger *slog.Logger) (*worker, error) {
	now := clock.System{}
	log, err := event.Open(ctx, event.Config{Store: store, Clock: now, Random: rand.Reader, Capacity: c.MaxRecords})
	if err != nil {
		return nil, err
	}
	w := &worker{}
	w.subscriptions = subscription.NewService(subscription.Config{
		Log: log, Catalog: c.Scope.Catalog(c.Owner, schema.Events()), Store: store, Clock: now, Random: rand.Reader,
		Poster:        webhook.NewSender(webhook.SenderOptions{AllowLoopback: c.AllowLoopback, AllowCIDRs: c.AllowCIDRs, UserAgent: "Earshot/" + program.Version()}),
		MaxRecipients: c.MaxRecipients, RetryWindow: c.RetryWindow, AllowLoopback: c.AllowLoopback, Logger: logger,
	})
	ledger := reply.NewLedger(reply.Config{
		Store: store, Sender: client, History: client, Clock: now, Bot: c.Scope.Bot, Worker: rand.Text(), Logger: logger,
	})
	w.desk = inbox.Desk{Scope: c.Scope, Log: log, History: client, Ledger: ledger, Clock: now}

	intake := inbox.Config{Scope: c.Scope, Owner: c.Owner, Log: log, Store: store, Locator: client, Clock: now, Logger: logger}
	if c.OnlySubscribed {
		intake.Wanted = w.subscriptions.HasSubscriber
	}
	w.inbox, err = inbox.Open(ctx, intake)
	return w, err
}
