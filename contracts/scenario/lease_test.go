package scenario

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/subscription"
)

const (
	leaseTTL  = 5 * time.Second
	leaseBeat = time.Second
)

var errAway = errors.New("the store is away")

// cluster is some workers that share a store.
type cluster struct {
	*testing.T
	store *memstore.Store

	mu    sync.Mutex
	terms []string // as they began and ended
}

// peer is one worker, with its clock and its link to the store.
type peer struct {
	clock.System
	lease.Store
	member *lease.Member
	stop   context.CancelFunc
	result chan error

	away, silent atomic.Bool // its calls fail, or get no answer
	frozen       atomic.Pointer[chan struct{}]
	taken        func() // runs between the store's answer to TakeLease and its arrival
	lead         func(context.Context) error
	config       lease.Config
}

func runCluster(t *testing.T, story func(c *cluster)) {
	synctest.Test(t, func(t *testing.T) { story(&cluster{T: t, store: memstore.New()}) })
}

func leading(lead func(context.Context) error) func(*peer) { return func(p *peer) { p.lead = lead } }

func (c *cluster) join(name string, changes ...func(*peer)) *peer {
	p := &peer{Store: c.store, result: make(chan error, 1), taken: func() {}}
	p.config = lease.Config{Store: p, Clock: p, Worker: name}
	p.lead = func(ctx context.Context) error {
		<-ctx.Done()
		return nil
	}
	for _, change := range changes {
		change(p)
	}
	p.member = lease.NewMember(p.config)
	ctx, stop := context.WithCancel(c.Context())
	p.stop = stop
	var running sync.WaitGroup
	running.Go(func() { p.member.Attend(ctx) })
	running.Go(func() {
		p.result <- p.member.Run(ctx, func(ctx context.Context) error {
			c.note("%s begins %d", name, lease.TermOf(ctx))
			defer c.note("%s ends %d", name, lease.TermOf(ctx))
			return p.lead(ctx)
		})
	})
	c.Cleanup(running.Wait)
	synctest.Wait()
	return p
}

func (c *cluster) note(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.terms = append(c.terms, fmt.Sprintf(format, args...))
}

// after lets time pass, and takes the notes since the last call, which must be these.
func (c *cluster) after(d time.Duration, want ...string) {
	c.Helper()
	pass(d)
	c.mu.Lock()
	defer c.mu.Unlock()
	require.Equal(c, want, c.terms)
	c.terms = nil
}

// freeze holds back the worker's timers until thaw is called.
func (p *peer) freeze() (thaw func()) {
	thawed := make(chan struct{})
	p.frozen.Store(&thawed)
	return sync.OnceFunc(func() { close(thawed) })
}

func (p *peer) AfterFunc(d time.Duration, f func()) func() bool {
	return time.AfterFunc(d, func() {
		if thawed := p.frozen.Load(); thawed != nil {
			<-*thawed
		}
		f()
	}).Stop
}

func (p *peer) reach(ctx context.Context, call func() error) error {
	switch {
	case p.away.Load():
		return errAway
	case p.silent.Load():
		<-ctx.Done()
		return ctx.Err()
	}
	return call()
}

func (p *peer) TakeLease(ctx context.Context, worker string, ttl time.Duration) (term lease.Term, err error) {
	err = p.reach(ctx, func() (err error) {
		defer p.taken()
		term, err = p.Store.TakeLease(ctx, worker, ttl)
		return err
	})
	return term, err
}

func (p *peer) RenewLease(ctx context.Context, term lease.Term, ttl time.Duration) error {
	return p.reach(ctx, func() error { return p.Store.RenewLease(ctx, term, ttl) })
}

func (p *peer) ReleaseLease(ctx context.Context, worker string) error {
	return p.reach(ctx, func() error { return p.Store.ReleaseLease(ctx, worker) })
}

func (p *peer) Attend(ctx context.Context, worker string, ttl time.Duration) error {
	return p.reach(ctx, func() error { return p.Store.Attend(ctx, worker, ttl) })
}

func TestOneWorkerLeadsForAsLongAsItRuns(t *testing.T) {
	runCluster(t, func(c *cluster) {
		c.join("a")
		b, standby := c.join("b"), c.join("c")
		c.after(10*time.Minute, "a begins 1")
		assert.True(c, b.member.Alive("a") && b.member.Alive("c") && b.member.Alive("not on the roll yet"))

		standby.stop()
		assert.NoError(c, <-standby.result)
		c.after(2 * leaseBeat)
		assert.False(c, b.member.Alive("c"))
	})
}

func TestAHolderThatIsCutOffStopsBeforeAnotherTakesOver(t *testing.T) {
	for name, cut := range map[string]func(*peer){
		"its calls fail": func(p *peer) { p.away.Store(true) },
		"its calls hang": func(p *peer) { p.silent.Store(true) },
	} {
		t.Run(name, func(t *testing.T) {
			runCluster(t, func(c *cluster) {
				a := c.join("a")
				c.after(leaseBeat/2, "a begins 1")
				b := c.join("b")
				cut(a)
				c.after(leaseTTL - leaseBeat)
				assert.True(c, b.member.Alive("a"))
				c.after(leaseBeat, "a ends 1", "b begins 2")
				assert.False(c, b.member.Alive("a"))
			})
		})
	}
}

func TestAStoppingHolderKeepsTheLeaseUntilItHasFinishedAndThenHandsOverAtOnce(t *testing.T) {
	runCluster(t, func(c *cluster) {
		const draining = 2*leaseTTL + leaseBeat/2
		a := c.join("a", leading(func(ctx context.Context) error {
			<-ctx.Done()
			time.Sleep(draining)
			return c.store.SaveMarks(context.WithoutCancel(ctx), "dm", nil, nil)
		}))
		b := c.join("b")
		a.stop()
		c.after(draining, "a begins 1", "a ends 1")
		assert.NoError(c, <-a.result)
		b.member.Wake()
		c.after(0, "b begins 2")
	})
}

func TestNobodyWaitsForADeadPredecessor(t *testing.T) {
	runCluster(t, func(c *cluster) {
		c.join("a").away.Store(true)
		b := c.join("b", func(p *peer) { p.config.Predecessor = "a" })
		c.after(0, "a begins 1", "b begins 2")
		assert.False(c, b.member.Alive("a"))
		assert.False(c, c.join("c").member.Alive("a"))

		assert.False(c, c.join("d", func(p *peer) { p.config.Predecessor = "forgotten" }).member.Alive("forgotten"))
		c.after(0) // a predecessor that held no lease frees none
	})
}

func TestAHolderEndsATermThatTheStoreSaysIsOver(t *testing.T) {
	runCluster(t, func(c *cluster) {
		var cause atomic.Value
		c.join("a", leading(func(ctx context.Context) error {
			<-ctx.Done()
			cause.CompareAndSwap(nil, context.Cause(ctx))
			return nil
		}))
		require.NoError(c, c.store.ReleaseLease(c.Context(), "a"))
		c.after(leaseBeat, "a begins 1", "a ends 1")
		assert.Equal(c, lease.ErrLost, cause.Load())
		c.after(leaseBeat, "a begins 2")
	})
}

func TestATermIsNotServedIfItRanOutOrTheWorkerStoppedWhileItWasTaken(t *testing.T) {
	runCluster(t, func(c *cluster) {
		answered := make(chan struct{})
		slow := func(p *peer) { p.taken = func() { <-answered } }
		c.join("a", slow)
		c.after(leaseTTL)
		b := c.join("b", slow)
		b.stop()
		close(answered)
		c.after(0)
		c.after(leaseBeat, "a begins 3")
	})
}

func TestAFrozenHolderStartsNothingAndCommitsNothing(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.subscribe()
		e.stop()
		c := &cluster{T: e.T, store: e.store}
		e.config.Poster = lease.Guard(e)
		a := c.join("a", leading(subscription.NewService(e.config).Deliver))
		answer := make(chan struct{})
		e.answerWith(func(post) callback.Outcome {
			<-answer
			return callback.Outcome{Status: 204}
		})
		e.emit("one", "two")
		e.expect("verification one")

		thaw := a.freeze()
		defer thaw()
		c.after(leaseTTL, "a begins 1")
		c.join("b")
		before, err := e.store.Subscriptions(e.Context())
		require.NoError(e, err)
		close(answer) // its senders wake before its timers do
		c.after(time.Minute, "b begins 2")
		thaw()
		c.after(time.Minute, "a ends 1")
		e.expect("")
		after, err := e.store.Subscriptions(e.Context())
		require.NoError(e, err)
		assert.Equal(e, before, after)

		// Progress that was not saved is not carried into a later term.
		require.NoError(e, e.store.ReleaseLease(e.Context(), "b"))
		a.member.Wake()
		c.after(0, "a begins 3")
		e.expect("one two")
	})
}

func TestAShortOutageOfTheStoreCostsNoTermAndALongOneDoes(t *testing.T) {
	runCluster(t, func(c *cluster) {
		var recoveries atomic.Int32
		a := c.join("a", func(p *peer) { p.config.Recovered = func() { recoveries.Add(1) } })
		a.away.Store(true)
		c.after(leaseTTL-2*leaseBeat, "a begins 1")
		a.away.Store(false)
		c.after(time.Minute)
		assert.EqualValues(c, 1, recoveries.Load())

		a.away.Store(true)
		c.after(10*time.Minute, "a ends 1")
		a.away.Store(false)
		c.after(leaseBeat, "a begins 2")
		assert.EqualValues(c, 2, recoveries.Load())
		assert.Empty(c, a.result)
	})
}

func TestAFatalErrorEndsTheRunAndFreesTheLease(t *testing.T) {
	runCluster(t, func(c *cluster) {
		a := c.join("a", leading(func(context.Context) error { return assert.AnError }), func(p *peer) {
			p.config.Fatal = func(err error) bool { return errors.Is(err, assert.AnError) }
		})
		assert.ErrorIs(c, <-a.result, assert.AnError)
		c.join("b")
		c.after(0, "a begins 1", "a ends 1", "b begins 2")
	})
}

func TestTheRestAfterAFailedTermDoublesUntilATermLasts(t *testing.T) {
	runCluster(t, func(c *cluster) {
		var rests []int
		ended := time.Now()
		a := c.join("a", leading(func(context.Context) error {
			if rests = append(rests, int(time.Since(ended).Seconds())); len(rests) == 12 {
				time.Sleep(5 * time.Minute)
			}
			ended = time.Now()
			return assert.AnError
		}), func(p *peer) { p.config.Fatal = func(error) bool { return len(rests) == 14 } })
		require.Error(c, <-a.result)
		assert.Equal(c, []int{0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 1, 2}, rests)
	})
}
