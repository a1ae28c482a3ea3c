package simulation

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"time"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/retention"
	"github.com/earshot-mcp/earshot/core/subscription"
	"github.com/earshot-mcp/earshot/core/tool"
)

var errDead = errors.New("the process has died")

// worker is one incarnation of the process, and every port that its core has.
type worker struct {
	clock.System
	w     *world
	store *memstore.Store
	ctx   context.Context
	stop  context.CancelFunc

	subscriptions *subscription.Service
	desk          inbox.Desk

	fuse       int  // port calls until it dies; zero is never
	lastEffect bool // whether the call at which it dies takes effect
	downtime   time.Duration
	lastCall   time.Time
	died       time.Time
	frames     chan frame // nil until it has a gateway session
}

func (w *world) newWorker() *worker {
	k := &worker{w: w, store: w.store}
	k.ctx, k.stop = context.WithCancel(w.ctx)
	// Some die while they start or catch up.
	if r := w.dice("start"); time.Now().After(w.began) && r.IntN(4) == 0 {
		k.fuse, k.lastEffect, k.downtime = 1+r.IntN(40), pick(r, true, false), upTo(r, 10*time.Second)
	}
	w.note("worker starts")
	return k
}

func (k *worker) die(how string) {
	k.died, k.w.worker = time.Now(), nil
	k.w.trouble(k.downtime)
	k.w.count(how)
	k.stop()
}

// call is the way through every port: a latency, then the effect, unless the worker has died. Calls
// that fall on one instant share their fate, since nothing orders them.
func (k *worker) call(ctx context.Context, label string, latency time.Duration, effect func() error) error {
	time.Sleep(upTo(k.w.dice(label), latency))
	k.w.mu.Lock()
	defer k.w.mu.Unlock()
	now := time.Now()
	if k.died.IsZero() && k.fuse > 0 && !k.w.ending && now.After(k.lastCall) {
		if k.fuse--; k.fuse == 0 && k.lastEffect {
			k.die("crash after a call")
		} else if k.fuse == 0 {
			k.die("crash before a call")
		}
	}
	k.lastCall = now
	switch fatal := k.died.Equal(now); {
	case fatal && k.lastEffect:
	case !k.died.IsZero():
		return errDead
	case ctx.Err() != nil:
		return ctx.Err()
	}
	k.w.note("    %s", label)
	return effect()
}

func (k *worker) run() {
	err := k.serve()
	k.w.locked(func() {
		if k.ctx.Err() == nil {
			k.w.breach("the worker stopped by itself: %v", err)
			k.w.end()
		}
	})
}

// serve wires core as the worker program does.
func (k *worker) serve() error {
	w, ctx, logger := k.w, k.ctx, slog.New(operator{k})
	log, err := event.Open(ctx, event.Config{Store: k, Clock: k, Random: w})
	if err != nil {
		return err
	}
	ledger := reply.NewLedger(reply.Config{
		Store: k, Sender: k, History: k, Clock: k, Bot: botID, Worker: strconv.FormatInt(k.Now().UnixNano(), 36), Logger: logger,
	})
	defer ledger.Close()
	k.desk = inbox.Desk{Scope: w.scope, Log: log, History: k, Ledger: ledger, Clock: k}
	cleaner := retention.NewCleaner(retention.Config{
		Log: log, Subscriptions: k, Clock: k, Keep: w.keep, Dependents: []retention.Dependent{k.PruneReplies}, Logger: logger,
	})
	k.subscriptions = subscription.NewService(subscription.Config{
		Log: log, Catalog: w.scope.Catalog(owner, []protocol.Definition{{Name: tool.DMEvent}, {Name: tool.MentionEvent}}),
		Store: k, Poster: k, Clock: k, Random: w, MaxRecipients: 1, RetryWindow: w.retryWindow, Logger: logger,
	})
	in, err := inbox.Open(ctx, inbox.Config{Scope: w.scope, Owner: owner, Log: log, Store: k, Locator: k, Clock: k, Prune: cleaner.Step, Logger: logger})
	if err != nil {
		return err
	}
	w.locked(func() {
		if k.died.IsZero() {
			w.worker = k
		}
	})

	results := make(chan error, 3)
	w.tasks.Go(func() { results <- k.subscriptions.Deliver(ctx) })
	w.tasks.Go(func() { cleaner.Run(ctx) })
	if err := in.MakeRoom(ctx); err != nil {
		return err
	}
	history, err := backfill.Open(ctx, backfill.Config{Scope: w.scope, Inbox: in, Store: k, Discord: k, Clock: k, LookBack: w.lookBack, Logger: logger})
	if err != nil {
		return err
	}
	w.tasks.Go(func() { results <- in.Run(ctx) })
	w.tasks.Go(func() { results <- history.Run(ctx) })
	w.tasks.Go(func() { k.listen(history) })
	return <-results
}
