package worker

import (
	"context"
	"errors"
	"time"

	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/seal"
)

// fullGrace is what pending deliveries get before a worker with a full store stops.
const fullGrace = 3 * time.Second

// Run runs the worker and its servers until ctx ends or it cannot go on. Call it once. A store that fails
// does not end it: the worker is then unhealthy, stays off the gateway if it cannot record, and catches up later.
//
// It stops in the order that loses and repeats nothing: the gateway first, then what was heard is recorded,
// deliveries and replies in flight finish, and only then do the servers and the worker's place on the roll end.
// A stop that ctx asked for returns nil, unless the last progress could not be saved.
func (w *Worker) Run(ctx context.Context, servers ...Server) error {
	stages := []stage{w.attend, untilDone(w.troubles.follow), untilDone(w.publishNews), untilDone(w.tracker.Run)}
	for _, serve := range servers {
		stages = append(stages, stage(serve))
	}
	err := runStages(ctx, append(stages, untilDone(w.closeReplies), w.lead)...)
	w.publishEnd(ctx, err)
	return err
}

// Lasting reports whether an error of [Open] or [Worker.Run] needs a person, so that a restart would not help.
func Lasting(err error) bool {
	for _, lasting := range []error{event.ErrFull, inbox.ErrForeignStore, seal.ErrKeyMissing, seal.ErrKeyWrong} {
		if errors.Is(err, lasting) {
			return true
		}
	}
	return errors.As(err, new(gatewayRefusal))
}

// gatewayRefusal marks an error of the gateway, which returns only those that connecting again cannot mend.
type gatewayRefusal struct{ error }

func (r gatewayRefusal) Unwrap() error { return r.error }

func (w *Worker) closeReplies(ctx context.Context) {
	<-ctx.Done()
	w.typing.Close()
	w.ledger.Close()
}

// listen is the half that only one worker at a time may do: delivery, cleanup, tending the ledger, and intake.
func (w *Worker) listen(ctx context.Context) error {
	w.move(report.Down, "")
	if err := w.persist(ctx, w.grants.Sweep); err != nil || ctx.Err() != nil {
		return unlessStopped(ctx, err)
	}
	return runStages(ctx,
		w.subscriptions.Deliver,
		untilDone(w.cleaner.Run),
		untilDone(w.ledger.Tend),
		untilDone(w.showReceipts),
		func(ctx context.Context) error {
			if err := w.awaitStore(ctx, nil); err != nil {
				return unlessStopped(ctx, err)
			}
			err := w.persist(ctx, w.takeIn)
			if errors.Is(err, event.ErrFull) {
				_ = clock.Sleep(ctx, w.config.Clock, fullGrace) // a stop cuts it short
			}
			return err
		},
	)
}

// takeIn checks for room and stores the first marks before it spends one of the day's identifies.
func (w *Worker) takeIn(ctx context.Context) error {
	c := w.config
	w.inbox.Discard()
	if err := w.inbox.MakeRoom(ctx); err != nil {
		return unlessStopped(ctx, err)
	}
	history, err := backfill.Open(ctx, backfill.Config{
		Scope: c.Scope, Inbox: w.inbox, Store: w.store, Discord: c.Discord, Clock: c.Clock, LookBack: c.LookBack, Logger: c.Logger,
	})
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer w.move(report.Down, "")
	return runStages(ctx, w.inbox.Run, history.Run, func(ctx context.Context) error { return w.hear(ctx, history) })
}

// hear passes on what the gateway tells.
func (w *Worker) hear(ctx context.Context, history *backfill.Service) error {
	scope := w.config.Scope
	listener := message.Listener{
		Guild: scope.Guild,
		Up: func(resumed bool) {
			w.move(report.Up, "")
			history.Up(resumed)
		},
		Down: func(reason string) {
			w.move(report.Down, reason)
			history.Down()
		},
		Message: func(m message.Message) {
			w.ledger.Echo(ctx, m)
			w.noteEcho(m)
			history.Offer(ctx, m)
		},
	}
	if scope.Features.Has(feature.Followups) {
		listener.Content = scope.Guild != 0
		listener.Edit = func(m message.Message, partial bool) { history.OfferEdit(ctx, m, partial) }
	}
	if scope.Features.Has(feature.Ask) {
		listener.Click = w.ledger.Click
	}
	if err := w.config.Discord.Listen(ctx, listener); err != nil {
		return gatewayRefusal{err}
	}
	return nil
}

// unlessStopped drops the error of a step that only prepares for work, if a stop has cut it short.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}
