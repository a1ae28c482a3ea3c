package inbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/document"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/message"
)

const (
	queueLength = 1024 // offers; beyond it the gateway waits
	maxBatch    = 256  // messages in one offer, and those after which a commit takes no further offer
	drainGrace  = 5 * time.Second
)

// ErrForeignStore says that the store was made for another bot or owner.
var ErrForeignStore = errors.New("the store belongs to another bot or owner")

// Config is what an Inbox needs. The fields after Locator are optional.
type Config struct {
	Scope   Scope
	Owner   string
	Log     *event.Log
	Store   Store
	Locator message.Locator
	Clock   clock.Clock // nil is the system's

	// Fetcher, Venues and Documents are required with [feature.Followups], and unused without.
	Fetcher   message.Fetcher
	Venues    message.VenueFinder
	Documents document.Store

	// DiscordClock defaults to Clock.
	DiscordClock message.Clock
	// WantedSince says since when events of a name are to be stored, or zero if they are not. Nil wants all.
	WantedSince func(ctx context.Context, name string) (time.Time, error)
	// Prune removes some entries that are past retention, and counts them.
	Prune func(context.Context) (int, error)
	// Refused is told of a trusted person's message that was meant for the bot and is no event. History may bring
	// one again after a restart. It must not block.
	Refused func(message.Message, Reason)
	Logger  *slog.Logger
}

// Inbox records the messages that count. It is safe for concurrent use.
type Inbox struct {
	config   Config
	queue    chan []Arrival
	turn     chan struct{}          // held from checking quotas to committing
	lost     map[message.ID]stretch // by conversation; used with the turn held
	judged   atomic.Uint64          // see [Inbox.JudgedThrough]
	threads  threads
	guests   guestMessages
	unwanted unwanted
	refusals refusals
}

// Open returns an Inbox, or ErrForeignStore.
func Open(ctx context.Context, config Config) (*Inbox, error) {
	required := need.Fields{"Log": config.Log != nil, "Store": config.Store != nil}
	if config.Scope.Features.Has(feature.Followups) {
		required["Fetcher"], required["Venues"] = config.Fetcher != nil, config.Venues != nil
		required["Documents"] = config.Documents != nil
	}
	if err := required.Check("inbox.Config"); err != nil {
		return nil, err
	}
	config.Clock = need.Clock(config.Clock)
	mine := Identity{Bot: config.Scope.Bot, Owner: config.Owner}
	stored, err := config.Store.Claim(ctx, mine)
	if err != nil {
		return nil, fmt.Errorf("read the store's identity: %w", err)
	}
	if stored != mine {
		return nil, fmt.Errorf("%w: it was made for bot %s and owner %q", ErrForeignStore, stored.Bot, stored.Owner)
	}
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	config.DiscordClock = cmp.Or[message.Clock](config.DiscordClock, config.Clock)
	return &Inbox{
		config: config, queue: make(chan []Arrival, queueLength), turn: make(chan struct{}, 1),
		lost: map[message.ID]stretch{},
	}, nil
}

// Offer takes a live message. One that cannot be an event costs no I/O; any other is queued for Run.
func (in *Inbox) Offer(ctx context.Context, m message.Message) {
	if a := (Arrival{Message: m}); in.mayCount(a) {
		in.enqueue(ctx, []Arrival{a})
	}
}

// OfferAll is Offer for messages that have waited together, so that they share a commit.
func (in *Inbox) OfferAll(ctx context.Context, messages []message.Message) {
	in.OfferArrivals(ctx, asWritten(messages))
}

// OfferArrivals is OfferAll for messages among which there may be edits.
func (in *Inbox) OfferArrivals(ctx context.Context, arrivals []Arrival) {
	arrivals = slices.DeleteFunc(slices.Clone(arrivals), func(a Arrival) bool { return !in.mayCount(a) })
	for batch := range slices.Chunk(arrivals, maxBatch) {
		in.enqueue(ctx, batch)
	}
}

// mayCount refuses a message that cannot be an event.
func (in *Inbox) mayCount(a Arrival) bool {
	reason := in.config.Scope.JudgeArrival(a)
	if reason == "" || reason.Unsettled() {
		return true
	}
	in.guests.note(in.config.Scope, a)
	if !a.Edit { // it was counted when it was written
		in.refuse(a.Message, reason)
	}
	return false
}

func (in *Inbox) enqueue(ctx context.Context, arrivals []Arrival) {
	if ctx.Err() != nil {
		return // the select would queue some and drop others, and backfill would add those out of order
	}
	select {
	case in.queue <- arrivals:
	case <-ctx.Done():
	}
}

// Discard drops what a Run that failed has left in the queue. Backfill recovers it, and in order.
// What is known of threads is read again too, since another worker may have listened meanwhile.
func (in *Inbox) Discard() {
	in.threads.current.Store(false)
	for len(in.queue) > 0 {
		<-in.queue
	}
}

// Run records offered messages until ctx ends, and then those that are still queued. Messages that
// arrive during a commit share the next one. It fails closed: it returns at the first message that
// it cannot record, with event.ErrFull if the log has no room.
func (in *Inbox) Run(ctx context.Context) error {
	writes, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	defer context.AfterFunc(ctx, func() { in.config.Clock.AfterFunc(drainGrace, abort) })()

	for {
		var batch []Arrival
		select {
		case batch = <-in.queue:
		case <-ctx.Done():
		}
		for len(in.queue) > 0 && len(batch) < maxBatch {
			batch = append(batch, <-in.queue...)
		}
		if len(batch) == 0 {
			return nil
		}
		if _, err := in.record(writes, batch, false); err != nil {
			return err
		}
		for _, a := range batch {
			in.judged.Store(max(in.judged.Load(), uint64(a.ID)))
		}
	}
}

// JudgedThrough returns the id of the newest message that Run has finished with. Nothing that was offered
// before that message is still waiting.
func (in *Inbox) JudgedThrough() message.ID { return message.ID(in.judged.Load()) }
