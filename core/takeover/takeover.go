package takeover

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/document"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/internal/random"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/seal"
	"github.com/earshot-mcp/earshot/core/subscription"
	"github.com/earshot-mcp/earshot/core/transfer"
)

// receiptName is a document that says that a store began with a takeover.
const receiptName = "imported from discord-mcp"

// The reasons for which rows are refused.
var (
	ErrDamaged = errors.New("a row is not as discord-mcp writes it")
	ErrForeign = errors.New("it was written under other settings")
)

// Config is what a takeover needs. The fields after Owner are optional.
type Config struct {
	Scope  inbox.Scope
	Owner  string
	Key    string    // seals the secrets
	Now    time.Time // zero is the system's time
	Random io.Reader // nil is crypto/rand.Reader
	Logger *slog.Logger
}

// plan is the new store, before it is written.
type plan struct {
	Config
	live    []subscription.Subscription
	left    []leftBehind
	foreign map[string]bool // the subscriptions of other owners
	events  []*inherited    // in the order of the log
	giveUps []subscription.GiveUp
	marks   []transfer.Mark
	replies []reply.Entry
}

// Run writes the rows into an empty store, all or nothing, and logs what became of them.
func Run(ctx context.Context, config Config, rows Rows, store transfer.Store) error {
	if config.Now.IsZero() {
		config.Now = clock.System{}.Now()
	}
	config.Random = need.Random(config.Random)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	p := &plan{Config: config, foreign: map[string]bool{}}
	if err := p.takeSubscriptions(rows.Subscriptions); err != nil {
		return err
	}
	if err := p.takeEvents(rows.Deliveries); err != nil {
		return err
	}
	if err := p.takeReplies(rows.Replies); err != nil {
		return err
	}
	p.placeSubscriptions()
	p.placeMarks()
	if err := seal.Secrets(p.live, p.Key, p.Random); err != nil {
		return err
	}
	err := store.Import(ctx, func(yield func(transfer.Item, error) bool) {
		for _, item := range p.items() {
			if !yield(item, nil) {
				return
			}
		}
	})
	if err == nil {
		p.report()
	}
	return err
}

// Done reports whether the store began with a takeover.
func Done(ctx context.Context, store document.Store) (bool, error) {
	receipt, err := store.Document(ctx, receiptName)
	return len(receipt) > 0, err
}

func (p *plan) items() []transfer.Item {
	items := []transfer.Item{
		{Log: &transfer.Log{ID: random.Int64(p.Random)}},
		{Identity: &inbox.Identity{Bot: p.Scope.Bot, Owner: p.Owner}},
	}
	for _, e := range p.events {
		items = append(items, transfer.Item{Entry: &e.Entry})
	}
	for _, sub := range p.live {
		items = append(items, transfer.Item{Subscription: &sub})
	}
	for _, giveUp := range p.giveUps {
		items = append(items, transfer.Item{GiveUp: &giveUp})
	}
	for _, mark := range p.marks {
		items = append(items, transfer.Item{Mark: &mark})
	}
	for _, entry := range p.replies {
		items = append(items, transfer.Item{Reply: &entry})
	}
	return append(items, transfer.Item{Document: &transfer.Document{Name: receiptName, Content: []byte(p.Now.UTC().Format(time.RFC3339))}})
}

func (p *plan) report() {
	for _, sub := range p.left {
		p.Logger.Warn("subscription not imported", "subscription", sub.id, "reason", sub.reason)
	}
	for _, giveUp := range p.giveUps {
		p.Logger.Warn("discord-mcp never delivered an event", "event", giveUp.EventID, "subscription", giveUp.Subscription, "status", giveUp.Status)
	}
	var fates [owed + 1]int
	var unauthorized, review int
	for _, e := range p.events {
		if fates[e.fate]++; !e.authorized {
			unauthorized++
		}
	}
	for _, entry := range p.replies {
		if entry.Unsettled() {
			review++
		}
	}
	if unauthorized > 0 {
		p.Logger.Warn("imported events of another author, guild or bot are served to nobody", "events", unauthorized)
	}
	p.Logger.Info("imported from discord-mcp", "subscriptions", len(p.live), "events", len(p.events),
		"delivered", fates[delivered], "to_deliver", fates[owed], "never_delivered", fates[lost], "replies", len(p.replies), "for_review", review)
}
