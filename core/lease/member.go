package lease

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/internal/wake"
)

const (
	ttl  = 5 * time.Second
	beat = time.Second
	// After a term that failed, a worker rests before it stands again, because each term costs one of
	// Discord's daily session starts. The rest doubles until a term lasts for longestRest.
	longestRest = 5 * time.Minute
)

// Config is what a Member needs. The fields after Worker are optional.
type Config struct {
	Store Store
	Clock clock.Clock // nil is the system's
	// Worker names this run of this process, and no other.
	Worker string

	// Predecessor is a worker that is known to be dead, so that nobody need wait for its lease.
	Predecessor string
	// Fatal reports whether an error of a term ends Run. Any other is logged, and the worker stands again.
	Fatal func(error) bool
	// Recovered is called when the store answers again after it was away.
	Recovered func()
	Logger    *slog.Logger
}

// Member is one worker among those that share a store.
type Member struct {
	config Config
	freed  wake.Signal
	roll   atomic.Pointer[map[string]bool]
}

// NewMember returns a Member.
func NewMember(config Config) *Member {
	need.Fields{"Store": config.Store != nil}.Must("lease.Config")
	config.Clock = need.Clock(config.Clock)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	return &Member{config: config}
}

// Alive reports whether a worker may still be running. One that is not on the roll yet may be.
func (m *Member) Alive(worker string) bool {
	var roll map[string]bool
	if latest := m.roll.Load(); latest != nil {
		roll = *latest
	}
	return worker != m.config.Predecessor && MayBeAlive(roll, worker)
}

// MayBeAlive reports whether a worker may be running, by a roll that [Store.Roll] returned. A worker
// that is not on the roll may have started since.
func MayBeAlive(roll map[string]bool, worker string) bool {
	alive, known := roll[worker]
	return alive || !known
}

// Wake says that the lease may have been freed.
func (m *Member) Wake() { m.freed.Fire() }

// Attend keeps the worker on the roll until ctx ends, and then takes it off.
func (m *Member) Attend(ctx context.Context) {
	store, logger := m.config.Store, m.config.Logger
	for away := false; ctx.Err() == nil; m.wait(ctx, beat, nil) {
		err := m.call(ctx, func(ctx context.Context) error {
			if err := store.Attend(ctx, m.config.Worker, ttl); err != nil {
				return err
			}
			roll, err := store.Roll(ctx)
			if err == nil {
				m.roll.Store(&roll)
			}
			return err
		})
		switch {
		case ctx.Err() != nil:
		case err != nil && !away:
			logger.Error("the store is away", "error", err)
		case err == nil && away:
			if m.config.Recovered != nil {
				m.config.Recovered()
			}
			logger.Info("the store is back")
		}
		away = err != nil
	}
	m.strike(ctx, m.config.Worker)
}

// strike takes a worker off the roll. If that fails, its place runs out by itself.
func (m *Member) strike(ctx context.Context, worker string) {
	_ = m.call(context.WithoutCancel(ctx), func(ctx context.Context) error { return m.config.Store.Attend(ctx, worker, 0) })
}

// release frees a worker's lease. If that fails, it runs out by itself.
func (m *Member) release(ctx context.Context, worker string) {
	_ = m.call(context.WithoutCancel(ctx), func(ctx context.Context) error { return m.config.Store.ReleaseLease(ctx, worker) })
}

// Run calls lead each time that this worker gets the lease, until ctx ends. The context of lead
// carries the term, and ends with it. The lease is held until lead has returned.
func (m *Member) Run(ctx context.Context, lead func(context.Context) error) error {
	if m.config.Predecessor != "" {
		m.release(ctx, m.config.Predecessor)
		m.strike(ctx, m.config.Predecessor)
	}
	for rest := beat; ; {
		h := m.take(ctx)
		if h == nil {
			return nil
		}
		began := m.config.Clock.Now()
		err := m.serve(ctx, h, lead)
		if ctx.Err() != nil || err != nil && m.config.Fatal != nil && m.config.Fatal(err) {
			return err
		}
		if errors.Is(err, ErrLost) || m.config.Clock.Now().Sub(began) >= longestRest {
			rest = beat
		}
		m.config.Logger.Warn("lease given up", "term", h.term, "error", err)
		m.wait(ctx, rest, nil)
		rest = min(2*rest, longestRest)
	}
}

// take waits for the lease. It returns nil when ctx ends.
func (m *Member) take(ctx context.Context) *holding {
	for told := false; ctx.Err() == nil; {
		freed, until := m.freed.Next(), m.config.Clock.Now().Add(ttl)
		h := &holding{clock: m.config.Clock}
		err := m.call(ctx, func(ctx context.Context) (err error) {
			h.term, err = m.config.Store.TakeLease(ctx, m.config.Worker, ttl)
			return err
		})
		h.until.Store(&until)
		switch {
		case ctx.Err() != nil:
			m.release(ctx, m.config.Worker) // the call may have gone through
		case err != nil: // Attend reports a store that is away
		case h.term != 0 && h.over(): // frozen meanwhile
		case h.term != 0:
			m.config.Logger.Info("lease taken", "term", h.term)
			return h
		case !told:
			m.config.Logger.Info("standing by: another worker has the lease")
			told = true
		}
		m.wait(ctx, beat, freed)
	}
	return nil
}

func (m *Member) serve(ctx context.Context, h *holding, lead func(context.Context) error) error {
	term, end := context.WithCancelCause(context.WithValue(ctx, holdingKey{}, h))
	defer end(nil)
	leading, done := context.WithCancel(context.WithoutCancel(ctx))
	var renewal sync.WaitGroup
	renewal.Go(func() {
		m.renew(leading, h)
		if h.until.Store(new(time.Time)); leading.Err() == nil {
			end(ErrLost)
		}
	})
	err := lead(term)
	done()
	renewal.Wait()
	if cause := context.Cause(term); errors.Is(cause, ErrLost) {
		err = errors.Join(cause, err)
	}
	m.release(ctx, m.config.Worker)
	return err
}

// renew returns when ctx ends or the term is over.
func (m *Member) renew(ctx context.Context, h *holding) {
	left := func() time.Duration { return h.until.Load().Sub(m.config.Clock.Now()) }
	for {
		if m.wait(ctx, min(beat, left()), nil); ctx.Err() != nil || h.over() {
			return
		}
		until := m.config.Clock.Now().Add(ttl)
		attempt, cancel := clock.WithTimeout(ctx, m.config.Clock, left())
		err := m.config.Store.RenewLease(attempt, h.term, ttl)
		if cancel(); errors.Is(err, ErrLost) {
			return
		}
		if err == nil && !h.over() {
			h.until.Store(&until)
		}
	}
}

func (m *Member) call(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := clock.WithTimeout(ctx, m.config.Clock, ttl)
	defer cancel()
	return call(ctx)
}

func (m *Member) wait(ctx context.Context, d time.Duration, early <-chan struct{}) {
	wake.Await(ctx, m.config.Clock, d, early)
}
