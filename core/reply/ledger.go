package reply

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/internal/wake"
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
	// Settled is told of an entry after each commit that leaves it sent, failed or uncertain. It must not block.
	Settled func(Entry)
	// Tables sends Markdown tables as aligned code blocks.
	Tables bool
	Logger *slog.Logger

	// Editor is needed for asks and progress lines, and [Ledger.Tend] must then run.
	Editor message.Editor
	// Clicks and Author, who alone can answer, are needed for asks.
	Clicks message.ClickAnswerer
	Author message.ID
	Random io.Reader // for the ids of buttons; nil is the system's
}

// Ledger sends all that an agent says. It is safe for concurrent use.
type Ledger struct {
	config Config
	keyed  KeyedStore // nil unless the store is one
	// doubted is the moment since which the store cannot have forgotten a reply.
	doubted atomic.Pointer[moment]

	open  context.Context // ends at Close
	close context.CancelFunc
	busy  sync.WaitGroup

	mu       sync.Mutex
	flights  map[flightKey]*flight
	searches map[flightKey]search

	decided                      wake.Signal // an ask may have its outcome
	authorClicks, strangerClicks chan struct{}
	clickTurns                   turns[string] // by token
	lines                        lines

	dueChanged   wake.Signal
	sweepAsked   atomic.Bool
	tidyTurns    turns[Ref]
	tidyFailures atomic.Int32 // of Discord, in a row
}

type flightKey struct {
	Ref
	content content
}

// flight is a send in progress, whose result all identical calls share.
type flight struct {
	done chan struct{}
	delivery
	err error
}

// delivery is an entry as a call left it. Its parts are shared, and so only for reading.
type delivery struct {
	entry    Entry
	repeated bool // the call found it so
}

func (d delivery) receipt() tool.Receipt {
	receipt := d.entry.receipt()
	receipt.Repeated = d.repeated
	return receipt
}

// NewLedger returns a Ledger.
func NewLedger(config Config) *Ledger {
	need.Fields{"Store": config.Store != nil}.Must("reply.Config")
	config.Clock = need.Clock(config.Clock)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	config.DiscordClock = cmp.Or[message.Clock](config.DiscordClock, config.Clock)
	config.Random = need.Random(config.Random)
	l := &Ledger{config: config, flights: map[flightKey]*flight{}, searches: map[flightKey]search{}}
	l.authorClicks, l.strangerClicks = make(chan struct{}, maxAuthorClicks), make(chan struct{}, maxStrangerClicks)
	l.lines.byEvent, l.lines.queues = map[string]*line{}, map[message.ID][]*line{}
	l.keyed, _ = config.Store.(KeyedStore)
	l.open, l.close = context.WithCancel(context.Background())
	l.Doubt()
	return l
}

// Reply answers the question with text, unless it has been answered, and returns the record. The
// end of ctx ends the wait for the result, not the send. A refusal is a *tool.Refusal.
func (l *Ledger) Reply(ctx context.Context, question Question, text string) (tool.Receipt, error) {
	return l.ReplyAsOf(ctx, question, text, l.config.Clock.Now())
}

// ReplyAsOf is Reply for a caller that knew at a certain time that the event was retained; see [Draft].
func (l *Ledger) ReplyAsOf(ctx context.Context, question Question, text string, retained time.Time) (tool.Receipt, error) {
	return l.Send(ctx, Draft{Question: question, Kind: tool.Reply, Text: text, Retained: retained})
}

// Send is Reply for a reply with files, a post or a notification. Each is sent at most once under its key.
func (l *Ledger) Send(ctx context.Context, draft Draft) (tool.Receipt, error) {
	result, err := l.deliver(ctx, l.entryOf(draft, maxPart), draft.Files)
	if err != nil {
		return tool.Receipt{}, err
	}
	return result.receipt(), nil
}

// deliver stores a fresh entry unless the ledger has it, and sends what is left of it.
func (l *Ledger) deliver(ctx context.Context, fresh Entry, files []message.File) (delivery, error) {
	if err := (need.Fields{"Sender": l.config.Sender != nil}).Check("reply.Config"); err != nil {
		return delivery{}, err
	}
	if l.keyed == nil && (fresh.Key != "" || len(files) > 0) {
		return delivery{}, notKeyed()
	}
	key := flightKey{fresh.Ref(), fresh.content()}
	l.mu.Lock()
	if l.open.Err() != nil {
		l.mu.Unlock()
		return delivery{}, stopping()
	}
	f, joined := l.flights[key]
	if !joined {
		f = &flight{done: make(chan struct{})}
		l.flights[key] = f
		l.busy.Go(func() {
			f.delivery, f.err = l.newCall(key, fresh, files).run(context.WithoutCancel(ctx))
			l.mu.Lock()
			delete(l.flights, key)
			l.mu.Unlock()
			close(f.done)
		})
	}
	l.mu.Unlock()

	select {
	case <-f.done:
		return delivery{f.entry, f.repeated || joined}, f.err
	case <-ctx.Done():
		return delivery{}, ctx.Err()
	}
}

// settled tells of an entry that a commit has changed, if it has come to rest.
func (l *Ledger) settled(e Entry) {
	if state := e.State(); state == Pending || state == Sending {
		return
	}
	l.tidyAfter(e)
	if l.config.Settled != nil {
		l.config.Settled(e)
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
