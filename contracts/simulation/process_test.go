package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/worker"
)

var errDead = errors.New("the process has died")

// process is one run of the real worker. All of its ports go through call, and all of its timers through
// AfterFunc, so it can die or freeze between any two steps.
type process struct {
	w     *world
	name  string
	store *memstore.Store
	clock *machineClock
	skew  message.Skew
	life  context.Context // ends when it dies or exits
	exit  context.CancelFunc
	stop  context.CancelFunc // asks for a clean stop

	thaws atomic.Int64 // when its latest freeze ends, in Unix nanoseconds
	// heldUntil is when its last step goes on. A short freeze within a long one frees no step that already waits.
	heldUntil atomic.Int64

	worker     *worker.Worker // nil unless it takes calls
	fuse       int            // port calls until it dies or freezes; zero is never
	freezes    bool           // whether the fuse freezes it
	lastEffect bool           // whether the call that burns the fuse down takes effect first
	downtime   time.Duration  // or the length of the freeze
	lastCall   time.Time
	died       time.Time
	frames     chan frame // nil unless it has a gateway session
	watcher    *lease.Watcher
	onClick    func(message.Click)
	edited     map[message.ID]time.Time // when it last edited a progress line, by conversation
}

func (w *world) newProcess(machine int) *process {
	k := &process{w: w, name: fmt.Sprintf("%c%.3f", 'A'+machine, time.Since(w.began).Seconds()), store: w.store}
	k.clock, k.edited = &w.clocks[machine], map[message.ID]time.Time{}
	k.life, k.exit = context.WithCancel(context.Background())
	// Some die while they start or catch up.
	if r := k.dice("start"); time.Since(w.began) > time.Second && r.IntN(4) == 0 {
		k.fuse, k.lastEffect, k.downtime = 1+r.IntN(50), pick(r, true, false), upTo(r, 10*time.Second)
	}
	w.note("%s starts", k.name)
	return k
}

func (k *process) dice(label string) *rand.Rand { return k.w.dice(k.name, label) }

func (k *process) die(how string) {
	k.died, k.worker, k.frames, k.watcher = time.Now(), nil, nil, nil
	k.w.count(how)
	k.exit()
}

// shutDown is a signal to stop.
func (k *process) shutDown(downtime time.Duration) {
	k.worker, k.downtime = nil, downtime
	k.w.count("clean stop")
	k.stop()
}

// freeze stops the process for a while, as a suspended machine or a stopped container does.
func (k *process) freeze(d time.Duration) {
	k.thaws.Store(k.w.trouble(d).UnixNano())
	k.heldUntil.Store(max(k.heldUntil.Load(), k.thaws.Load()))
	k.w.note("%s freezes for %s", k.name, d)
	k.w.count("freeze")
}

func (k *process) frozen() bool { return time.Now().UnixNano() < k.thaws.Load() }

// await returns when the process is not frozen. All that was due meanwhile then happens in any order.
func (k *process) await(label string) {
	for k.frozen() && k.life.Err() == nil {
		pause(k.life, time.Until(time.Unix(0, k.thaws.Load()))+upTo(k.dice("thaw "+label), time.Millisecond))
	}
}

// Now implements clock.Clock.
func (k *process) Now() time.Time { return k.clock.now(k.w.began) }

// AfterFunc implements clock.Clock.
func (k *process) AfterFunc(d time.Duration, f func()) func() bool {
	return time.AfterFunc(d, func() {
		k.await("timer")
		f()
	}).Stop
}

// call is the way through every port: a latency, then the effect, unless the process has died. A freeze
// holds up either the request or its answer.
func (k *process) call(ctx context.Context, label string, latency time.Duration, effect func() error) error {
	time.Sleep(upTo(k.dice(label), latency))
	k.w.locked(k.burnFuse)
	if k.frozen() && k.dice("freeze of "+label).IntN(2) == 0 {
		k.await(label)
	}
	defer k.await("answer to " + label)
	k.w.mu.Lock()
	defer k.w.mu.Unlock()
	switch {
	case k.lastEffect && k.died.Equal(time.Now()):
	case !k.died.IsZero():
		return errDead
	case ctx.Err() != nil:
		return ctx.Err()
	}
	if k.w.traced {
		k.w.note("    %s: %s", k.name, label)
	}
	if k.w.refuses(label) {
		return errNoRoom
	}
	return effect()
}

// burnFuse counts a call. Calls that fall on one instant share their fate, since nothing orders them.
func (k *process) burnFuse() {
	now := time.Now()
	if !k.died.IsZero() || k.fuse == 0 || k.w.ending || !now.After(k.lastCall) {
		return
	}
	k.lastCall = now
	k.fuse--
	switch {
	case k.fuse > 0:
	case k.freezes:
		k.freeze(k.downtime)
	case k.lastEffect:
		k.die("crash after a call")
	default:
		k.die("crash before a call")
	}
}

func (k *process) run(ctx context.Context) {
	defer k.exit()
	w := k.w
	api{k}.greet(ctx)
	opened, err := worker.Open(ctx, worker.Config{
		Scope: w.scope, Owner: owner, Store: k.ports(), Discord: api{k}, Poster: k,
		Retention: w.keep, LookBack: cmp.Or(w.lookBack, worker.NoLookBack), RetryWindow: w.retryWindow,
		NoTyping: !w.typing, EncryptionKey: w.key, Name: k.name,
		Clock: k, Random: w, Logger: slog.New(operator{k}),
	})
	if err == nil {
		w.locked(func() {
			if ctx.Err() == nil {
				k.worker = opened
			}
		})
		err = opened.Run(ctx)
	}
	w.locked(func() {
		if opened == nil && errors.Is(err, errNoRoom) {
			k.downtime = time.Second // the stock program opens the worker again, too
		} else if ctx.Err() == nil {
			w.breach("%s stopped by itself: %v", k.name, err)
			w.end()
		}
		k.frames = nil
	})
}

// supervise keeps a worker running on one machine.
func (w *world) supervise(machine int) {
	for w.ctx.Err() == nil {
		var k *process
		var running context.Context
		w.locked(func() {
			k = w.newProcess(machine)
			running, k.stop = context.WithCancel(k.life)
			w.processes[machine] = k
		})
		w.tasks.Go(func() { k.run(running) })
		select {
		case <-k.life.Done():
		case <-w.ctx.Done():
			w.locked(func() { k.die("the end") })
		}
		var downtime time.Duration
		w.locked(func() {
			w.processes[machine], downtime = nil, k.downtime
			w.trouble(downtime)
		})
		pause(w.ctx, downtime)
	}
}

// anyWorker returns a process that takes calls, as a load balancer would choose it, or nil.
func (w *world) anyWorker(r *rand.Rand) (*process, *worker.Worker) {
	first := r.IntN(len(w.processes))
	for i := range w.processes {
		if k := w.processes[(first+i)%len(w.processes)]; k != nil && k.worker != nil && !k.frozen() {
			return k, k.worker
		}
	}
	return nil, nil
}

// victim returns the process that the next fault hits, or nil. That is mostly the one that listens.
func (w *world) victim() *process {
	k, _ := w.anyWorker(w.story)
	if w.story.IntN(4) > 0 {
		for _, other := range w.processes {
			if other != nil && other.worker != nil && other.frames != nil && !other.frozen() {
				return other
			}
		}
	}
	return k
}
