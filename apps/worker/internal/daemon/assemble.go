//go:build unix

package daemon

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"github.com/earshot-mcp/earshot/adapters/discord"
	"github.com/earshot-mcp/earshot/adapters/postgres"
	"github.com/earshot-mcp/earshot/adapters/webhook"
	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/metrics"
	"github.com/earshot-mcp/earshot/apps/worker/internal/statedir"
	"github.com/earshot-mcp/earshot/apps/worker/internal/store"
	"github.com/earshot-mcp/earshot/contracts/schema"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/grant"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/retention"
	"github.com/earshot-mcp/earshot/core/seal"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// worker is core's use cases on the real adapters.
type worker struct {
	self    report.Worker // what does not change while it runs
	metrics *metrics.Metrics
	config  config.Config
	store   store.Store
	discord *discord.Client
	logger  *slog.Logger

	subscriptions *subscription.Service
	feeds         *feed.Service
	grants        *grant.Authority
	cleaner       *retention.Cleaner
	inbox         *inbox.Inbox
	desk          inbox.Desk
	typing        *inbox.Typing
	intake        intake

	// These are nil unless the store is shared.
	database *postgres.Store
	member   *lease.Member
}

func assemble(ctx context.Context, c config.Config, m *monitor, dir *statedir.Dir, store store.Store,
	client *discord.Client, logger *slog.Logger) (*worker, error) {
	now := clock.System{}
	log, err := event.Open(ctx, event.Config{Store: store, Clock: now, Random: rand.Reader, Capacity: c.MaxRecords})
	if err != nil {
		return nil, err
	}
	w := &worker{self: m.self, metrics: m.metrics, config: c, store: store, discord: client, logger: logger}
	w.intake.move(report.Down, "")
	replies := reply.Config{
		Store: store, Sender: client, History: client, Clock: now, DiscordClock: client, Bot: c.Scope.Bot, Worker: rand.Text(), Logger: logger,
	}
	var lag time.Duration
	if database, shared := store.(*postgres.Store); shared {
		run, predecessor, err := dir.BeginRun()
		if err != nil {
			return nil, err
		}
		w.join(database, run, predecessor)
		replies.Worker, replies.Alive, lag = run, w.member.Alive, sharedLag
	}
	w.self.Run = replies.Worker
	ledger := reply.NewLedger(replies)
	w.desk = inbox.Desk{Scope: c.Scope, Log: log, History: client, Ledger: ledger, Clock: now}
	w.typing = inbox.NewTyping(inbox.TypingConfig{Typist: client, Ledger: ledger, Clock: now, DiscordClock: client})
	w.cleaner = retention.NewCleaner(retention.Config{
		Log: log, Subscriptions: store, Clock: now, Keep: c.Retention, Dependents: []retention.Dependent{store.PruneReplies}, Logger: logger,
	})

	intake := inbox.Config{
		Scope: c.Scope, Owner: c.Owner, Log: log, Store: store, Locator: client, Clock: now, DiscordClock: client, Prune: w.cleaner.Step, Logger: logger,
	}
	if c.OnlySubscribed {
		intake.WantedSince = func(ctx context.Context, name string) (time.Time, error) {
			return w.subscriptions.SubscribedSince(ctx, name)
		}
	}
	if w.inbox, err = inbox.Open(ctx, intake); err != nil {
		return nil, err
	}

	// Only now is the store known to be ours: a worker that is refused must not have sealed it.
	unsealed, err := seal.Open(ctx, store, c.EncryptionKey, rand.Reader)
	if err != nil {
		return nil, err
	}
	sender := webhook.NewSender(webhook.SenderOptions{AllowLoopback: c.AllowLoopback, AllowCIDRs: c.AllowCIDRs, UserAgent: "Earshot/" + program.Version()})
	delivery := subscription.Config{
		Log: log, Catalog: c.Scope.Catalog(c.Owner, schema.Events()), Store: unsealed, Lag: lag, Clock: now, Random: rand.Reader,
		Poster:        lease.Guard(m.metrics.Poster(sender)),
		RevokeCommand: "earshot-worker subscriptions revoke",
		MaxRecipients: c.MaxRecipients, RetryWindow: c.RetryWindow, AllowLoopback: c.AllowLoopback, Logger: logger,
	}
	if c.Typing && !c.Policy.Preview {
		delivery.Delivered = w.typing.Delivered
	}
	w.subscriptions = subscription.NewService(delivery)
	w.feeds = feed.NewService(feed.Config{Log: log, Catalog: delivery.Catalog, Clock: now, Delivered: delivery.Delivered})
	w.grants = grant.NewAuthority(grant.Config{Store: store, Subscriptions: w.subscriptions, Clock: now, Random: rand.Reader, Logger: logger})
	return w, nil
}
