package reply

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

// Config is what a Ledger needs. The fields after Worker are optional.
type Config struct {
	Store   Store
	Sender  message.Sender
	History message.History
	Clock   clock.Clock // nil is the system's
	Bot     message.ID
	// Worker names this run of this process, and no other.
	Worker string

	// DiscordClock defaults to Clock.
	DiscordClock message.Clock
	// Alive reports whether another worker may still be running. Nil says that none is, which holds
	// when one process at a time has the store.
	Alive func(worker string) bool
	// Failed is told the position of an event whose reply Discord has refused. It must not block.
	Failed func(event.Position)
	Logger *slog.Logger
}

// Ledger sends replies. It is safe for concurrent use.
type Ledger struct {
	config Config
	// doubted is the moment since which the store cannot have forgotten a reply.
	doubted atomic.Pointer[moment]

	open  context.Context // ends at Close
	close context.CancelFunc
	busy  sync.WaitGroup

	mu       sync.Mutex
	flights  map[flightKey]*flight
	searches map[string]search // by event id
}

type flightKey struct{ eventID, text string }

// flight is a reply in progress, whose result all identical calls share.
type flight struct {
	done    chan struct{}
	receipt tool.Receipt
	err     error
}

// NewLedger returns a Ledger.
func NewLedger(config Config) *Ledger {
	need.Fields{"Store": config.Store != nil}.Must("reply.Config")
	config.Clock = need.Clock(config.Clock)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	config.DiscordClock = cmp.Or[message.Clock](config.DiscordClock, config.Clock)
	l := &Ledger{config: config, flights: map[flightKey]*flight{}, searches: map[string]search{}}
	l.open, l.close = context.WithCancel(context.Background())
	l.Doubt()
	return l
}

// Reply answers the question with text, unless it has been answered, and returns the record. The
// end of ctx ends the wait for the result, not the send. A refusal is a *tool.Refusal.
func (l *Ledger) Reply(ctx context.Context, question Question, text string) (tool.Receipt, error) {
	return l.ReplyAsOf(ctx, question, text, l.config.Clock.Now())
}

// ReplyAsOf is Reply for a caller that knew at a certain time that the event was retained. Cleanup may remove
// the event and its reply soon after, so a call that is held up for long refuses to begin a reply.
func (l *Ledger) ReplyAsOf(ctx context.Context, question Question, text string, retained time.Time) (tool.Receipt, error) {
	if err := (need.Fields{"Sender": l.config.Sender != nil}).Check("reply.Config"); err != nil {
		return tool.Receipt{}, err
	}
	key := flightKey{question.EventID, text}
	l.mu.Lock()
	if l.open.Err() != nil {
		l.mu.Unlock()
		return tool.Receipt{}, stopping()
	}
	f := l.flights[key]
	if f == nil {
		f = &flight{done: make(chan struct{})}
		l.flights[key] = f
		l.busy.Go(func() {
			f.receipt, f.err = l.answer(context.WithoutCancel(ctx), question, text, retained)
			l.mu.Lock()
			delete(l.flights, key)
			l.mu.Unlock()
			close(f.done)
		})
	}
	l.mu.Unlock()

	select {
	case <-f.done:
		return f.receipt, f.err
	case <-ctx.Done():
		return tool.Receipt{}, ctx.Err()
	}
}

// Close refuses new replies, cuts waits short, and returns when every send in flight is on record.
func (l *Ledger) Close() {
	l.mu.Lock()
	l.close()
	l.mu.Unlock()
	l.busy.Wait()
}

func stopping() error { return tool.Refuse(tool.WorkerUnavailable, "the worker is stopping") }
