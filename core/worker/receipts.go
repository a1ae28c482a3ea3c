package worker

import (
	"context"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/receipt"
)

func (c Config) showsReceipts() bool {
	return c.Scope.Features.Has(feature.Receipts) && !c.Policy.Preview
}

// handed notes that an agent got an event.
func (w *Worker) handed(way feed.Way, p event.Position) {
	w.tracker.Handed(way, p)
	w.news.Taken()
}

// noteEcho learns from the gateway what other workers have answered.
func (w *Worker) noteEcho(m message.Message) {
	if w.sharing != nil && m.Author.ID == w.config.Scope.Bot && w.config.showsReceipts() {
		w.news.Echoed(m)
	}
}

// showReceipts is part of listening, so that two workers never undo each other's signs.
func (w *Worker) showReceipts(ctx context.Context) {
	c := w.config
	if !c.showsReceipts() {
		<-ctx.Done()
		return
	}
	receipt.Run(ctx, receipt.Config{
		Scope: c.Scope, News: &w.news, Log: w.log, Replies: c.Store, Documents: c.Store, Subscriptions: w.subscriptions,
		Tracker: w.tracker, Discord: c.Discord, Shared: w.sharing != nil, Clock: c.Clock, Logger: c.Logger,
		Alive: func(worker string) bool {
			return worker == c.Name || w.sharing != nil && w.sharing.member.Alive(worker)
		},
	})
}
