// Package worker is the whole of Earshot's worker, assembled from the rest of core.
//
// [Open] takes a [Config] of ports: a store, Discord and a sender of webhooks. [Worker.Run] then records
// messages, recovers what the gateway missed, delivers events and cleans up. An agent reaches the
// worker through [Worker.Events], [Worker.Feeds] and [Worker.Tools], directly or through a [Server].
//
// The stock program and the simulation that checks the four promises both run this package. The Example in
// docs/examples/inprocess runs it on the in-memory store.
//
// This package is for users of the library.
package worker

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/grant"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/receipt"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/retention"
	"github.com/earshot-mcp/earshot/core/seal"
	"github.com/earshot-mcp/earshot/core/subscription"
	"github.com/earshot-mcp/earshot/core/tool"
)

// Worker is one process's share of an installation. It is safe for concurrent use.
type Worker struct {
	config   Config
	started  time.Time
	link     link
	troubles *troubles
	store    watched  // what the parts use; config.Store has the optional ports
	sharing  *sharing // nil unless the store is shared

	log           *event.Log
	cleaner       *retention.Cleaner
	inbox         *inbox.Inbox
	ledger        *reply.Ledger
	desk          inbox.Desk
	typing        *inbox.Typing
	subscriptions *subscription.Service
	feeds         *feed.Service
	grants        *grant.Authority
	tracker       *report.Tracker
	news          receipt.News
}

// Open checks the Config, claims the store for its bot and owner, and returns a Worker that is ready to run.
// Beside the store's errors it returns inbox.ErrForeignStore, seal.ErrKeyMissing and seal.ErrKeyWrong.
func Open(ctx context.Context, config Config) (*Worker, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	config = config.withDefaults()
	w := &Worker{config: config, started: config.Clock.Now(), troubles: newTroubles(config)}
	w.store = watched{config.Store, w.troubles}
	w.move(report.Down, "")
	if shared, ok := config.Store.(lease.Store); ok {
		w.join(shared)
	}
	if err := w.openIntake(ctx); err != nil {
		return nil, err
	}
	// Only now is the store known to be ours: a worker that is refused must not have sealed it.
	unsealed, err := seal.Open(ctx, w.store, config.EncryptionKey, config.Random)
	if err != nil {
		return nil, err
	}
	w.tracker = report.NewTracker(config.Store, config.Clock, config.Logger)
	w.assembleReplies(w.tidies(ctx))
	w.assembleDelivery(unsealed)
	return w, nil
}

func (w *Worker) openIntake(ctx context.Context) (err error) {
	c := w.config
	w.log, err = event.Open(ctx, event.Config{Store: &gauge{Store: w.store, config: c}, Clock: c.Clock, Random: c.Random, Capacity: c.MaxRecords})
	if err != nil {
		return err
	}
	dependents := []retention.Dependent{w.store.PruneReplies}
	if keyed, ok := w.store.ledgerStore().(reply.KeyedStore); ok {
		dependents = append(dependents, func(ctx context.Context, _ event.Position, limit int) (int, error) {
			return keyed.PruneUnprompted(ctx, c.Clock.Now().Add(-max(c.Retention, reply.QuotaWindow)), limit)
		})
	}
	w.cleaner = retention.NewCleaner(retention.Config{
		Log: w.log, Subscriptions: w.store, Clock: c.Clock, Keep: c.Retention, Dependents: dependents, Logger: c.Logger,
	})
	intake := inbox.Config{
		Scope: c.Scope, Owner: c.Owner, Log: w.log, Store: w.store, Locator: c.Discord,
		Fetcher: c.Discord, Venues: c.Discord, Documents: w.store,
		Clock: c.Clock, DiscordClock: c.Discord, Prune: w.cleaner.Step, Logger: c.Logger,
	}
	if c.OnlySubscribed {
		intake.WantedSince = func(ctx context.Context, name string) (time.Time, error) {
			return w.subscriptions.SubscribedSince(ctx, name)
		}
	}
	if c.showsReceipts() {
		intake.Refused = w.news.Refused
	}
	w.inbox, err = inbox.Open(ctx, intake)
	return err
}

// tidies reports whether the worker may have messages to edit or delete. Those of a feature that has since been
// turned off count too: an ask would keep its buttons, and cleanup would never remove it.
func (w *Worker) tidies(ctx context.Context) bool {
	c := w.config
	keyed, ok := c.Store.(reply.KeyedStore)
	switch {
	case !ok || c.Policy.Preview:
		return false
	case c.Scope.Features&(feature.Ask|feature.Updates) != 0:
		return true
	}
	left, err := keyed.DueEntries(ctx, 1)
	return len(left) > 0 || err != nil // the tender asks again, and reports a store that still fails
}

func (w *Worker) assembleReplies(tidies bool) {
	c := w.config
	replies := reply.Config{
		Store: w.store.ledgerStore(), Sender: c.Discord, History: c.Discord, Clock: c.Clock, DiscordClock: c.Discord,
		Bot: c.Scope.Bot, Worker: c.Name, Failed: w.tracker.Failed, Logger: c.Logger,
		Tables: c.Scope.Features.Has(feature.Tables), Settled: w.settled,
	}
	if w.sharing != nil {
		replies.Alive = w.sharing.member.Alive
	}
	if tidies {
		replies.Editor, replies.Clicks, replies.Author, replies.Random = c.Discord, c.Discord, c.Scope.Author, c.Random
	}
	w.ledger = reply.NewLedger(replies)
	w.desk = inbox.Desk{
		Scope: c.Scope, Log: w.log, History: c.Discord, Ledger: w.ledger, Clock: c.Clock,
		Fetcher: c.Discord, Venues: c.Discord, Downloader: c.Discord, DM: &inbox.AuthorDM{Directory: c.Discord},
	}
	w.typing = inbox.NewTyping(inbox.TypingConfig{Typist: c.Discord, Ledger: w.ledger, Clock: c.Clock, DiscordClock: c.Discord})
	if !c.NoTyping {
		w.desk.Typing = w.typing
	}
}

// settled tells the parts that follow what the bot says.
func (w *Worker) settled(e reply.Entry) {
	w.typing.Said(e)
	if w.config.showsReceipts() {
		w.news.Settled(e)
	}
}

func (w *Worker) assembleDelivery(store subscription.Store) {
	c := w.config
	delivery := subscription.Config{
		Log: w.log, Catalog: c.Scope.Catalog(c.Owner, c.Events), Store: store, Poster: lease.Guard(c.Poster),
		Clock: c.Clock, Random: c.Random, MaxRecipients: c.MaxRecipients, RevokeCommand: c.RevokeCommand,
		RetryWindow: c.RetryWindow, AllowLoopback: c.AllowLoopback, Logger: c.Logger,
	}
	delivery.Stalled = func(err error) { w.troubles.note(failure{work: "deliver", err: err}) }
	if w.sharing != nil {
		delivery.Lag = SharedLag
	}
	if c.showsReceipts() {
		delivery.GaveUp = w.news.GaveUp
	}
	feeds := feed.Config{Log: w.log, Catalog: delivery.Catalog, Clock: c.Clock, Handed: w.handed}
	if !c.NoTyping && !c.Policy.Preview {
		feeds.Delivered = w.typing.Delivered
	}
	delivery.Delivered = w.trackWebhooks(feeds.Delivered)
	w.subscriptions = subscription.NewService(delivery)
	w.feeds = feed.NewService(feeds)
	w.grants = grant.NewAuthority(grant.Config{
		Store: w.store, Subscriptions: w.subscriptions, Clock: c.Clock, Random: c.Random, Logger: c.Logger,
	})
}

// Events lists the event types, and takes webhook subscriptions. A caller's Principal must be Config.Owner.
func (w *Worker) Events() protocol.Events { return w.grants.Events(w.subscriptions) }

// Feeds serves events by poll and by stream. A caller's Principal must be Config.Owner.
func (w *Worker) Feeds() protocol.Feeds { return w.grants.Feeds(w.feeds) }

// Trusted streams the unanswered events of trusted people, for an agent that has a shell.
func (w *Worker) Trusted() protocol.Streamer { return inbox.Trusted{Desk: w.desk, Feed: w.feeds} }

// Tools reads and answers the conversation of an event, under Config.Policy and the features of
// Config.Scope. [tool.ReadAttachment] reads files through it, and [tool.Say] sends more than a reply of text.
func (w *Worker) Tools() tool.Backend {
	policy := w.config.Policy
	policy.Features = w.config.Scope.Features
	return policy.Guard(w.desk)
}

// Grants keeps the grants of OAuth clients.
func (w *Worker) Grants() grant.Keeper { return w.grants }

// Wake says that another process, such as an operator's command, has changed subscriptions, grants or the ledger.
func (w *Worker) Wake() {
	w.wakeDelivery()
	w.ledger.Wake()
}

func (w *Worker) wakeDelivery() {
	w.subscriptions.Wake()
	w.grants.Wake()
}
