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
	"github.com/earshot-mcp/earshot/core/retention"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// worker is core's use cases on the real adapters.
type worker struct {
	config  config.Config
	store   *sqlite.Store
	discord *discord.Client
	logger  *slog.Logger

	subscriptions *subscription.Service
	cleaner       *retention.Cleaner
	inbox         *inbox.Inbox
	desk          inbox.Desk
	typing        *inbox.Typing
}

func assemble(ctx context.Context, c config.Config, store *sqlite.Store, client *discord.Client, logger *slog.Logger) (*worker, error) {
	now := clock.System{}
	log, err := event.Open(ctx, event.Config{Store: store, Clock: now, Random: rand.Reader, Capacity: c.MaxRecords})
	if err != nil {
		return nil, err
	}
	w := &worker{config: c, store: store, discord: client, logger: logger}
	ledger := reply.NewLedger(reply.Config{
		Store: store, Sender: client, History: client, Clock: now, DiscordClock: client, Bot: c.Scope.Bot, Worker: rand.Text(), Logger: logger,
	})
	w.desk = inbox.Desk{Scope: c.Scope, Log: log, History: client, Ledger: ledger, Clock: now}
	w.typing = inbox.NewTyping(inbox.TypingConfig{Typist: client, Ledger: ledger, Clock: now, DiscordClock: client})
	w.cleaner = retention.NewCleaner(retention.Config{
		Log: log, Subscriptions: store, Clock: now, Keep: c.Retention, Dependents: []retention.Dependent{store.PruneReplies}, Logger: logger,
	})

	delivery := subscription.Config{
		Log: log, Catalog: c.Scope.Catalog(c.Owner, schema.Events()), Store: store, Clock: now, Random: rand.Reader,
		Poster:        webhook.NewSender(webhook.SenderOptions{AllowLoopback: c.AllowLoopback, AllowCIDRs: c.AllowCIDRs, UserAgent: "Earshot/" + program.Version()}),
		MaxRecipients: c.MaxRecipients, RetryWindow: c.RetryWindow, AllowLoopback: c.AllowLoopback, Logger: logger,
	}
	if c.Typing && !c.Policy.Preview {
		delivery.Delivered = w.typing.Delivered
	}
	w.subscriptions = subscription.NewService(delivery)

	intake := inbox.Config{
		Scope: c.Scope, Owner: c.Owner, Log: log, Store: store, Locator: client, Clock: now, DiscordClock: client, Prune: w.cleaner.Step, Logger: logger,
	}
	if c.OnlySubscribed {
		intake.WantedSince = w.subscriptions.SubscribedSince
	}
	w.inbox, err = inbox.Open(ctx, intake)
	return w, err
}
