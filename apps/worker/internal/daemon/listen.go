//go:build unix

package daemon

import (
	"context"
	"errors"
	"time"

	"github.com/earshot-mcp/earshot/adapters/discord"
	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/report"
)

// fullGrace is what pending deliveries get before a worker with a full store exits.
const fullGrace = 3 * time.Second

// listen is the worker's active half: delivery, cleanup, and intake from the gateway and from history.
func (w *worker) listen(ctx context.Context) error {
	w.intake.move(report.Down, "")
	w.inbox.Discard()
	if err := w.grants.Sweep(ctx); err != nil {
		return err
	}
	return runStages(ctx,
		w.subscriptions.Deliver,
		untilDone(w.cleaner.Run),
		func(ctx context.Context) error {
			err := w.takeIn(ctx)
			if errors.Is(err, event.ErrFull) {
				_ = clock.Sleep(ctx, clock.System{}, fullGrace) // a signal cuts it short
			}
			return err
		},
	)
}

// takeIn checks for room and stores the first marks before it spends one of the day's identifies.
func (w *worker) takeIn(ctx context.Context) error {
	if err := w.inbox.MakeRoom(ctx); err != nil {
		return err
	}
	history, err := backfill.Open(ctx, backfill.Config{
		Scope: w.config.Scope, Inbox: w.inbox, Store: w.store, Discord: w.discord, Clock: clock.System{}, LookBack: w.config.Backfill, Logger: w.logger,
	})
	if err != nil {
		return err
	}
	defer w.intake.move(report.Down, "")
	return runStages(ctx, w.inbox.Run, history.Run, func(ctx context.Context) error {
		return w.discord.Listen(ctx, discord.Listener{
			Guild: w.config.Scope.Guild,
			Up: func(resumed bool) {
				w.intake.move(report.Up, "")
				history.Up(resumed)
			},
			Down: func(reason string) {
				w.intake.move(report.Down, reason)
				history.Down()
			},
			Message: func(m message.Message) {
				w.desk.Ledger.Echo(ctx, m)
				history.Offer(ctx, m)
			},
		})
	})
}
