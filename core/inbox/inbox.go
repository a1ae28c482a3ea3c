package inbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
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

	// DiscordClock defaults to Clock.
	DiscordClock message.Clock
	// WantedSince says since when events of a name are to be stored, or zero if they are not. Nil wants all.
	WantedSince func(ctx context.Context, name string) (time.Time, error)
	// Prune removes some entries that are past retention, and counts them.
	Prune  func(context.Context) (int, error)
	Logger *slog.Logger
}

// Inbox records the messages that count. It is safe for concurrent use.
type Inbox struct {
	config   Config
	queue    chan []message.Message
	turn     chan struct{}          // held from checking quotas to committing
	lost     map[message.ID]stretch // by conversation; used with the turn held
	unwanted unwanted
	refusals refusals
}

// Open returns an Inbox, or ErrForeignStore.
func Open(ctx context.Context, config Config) (*Inbox, error) {
	if err := (need.Fields{"Log": config.Log != nil, "Store": config.Store != nil}).Check("inbox.Config"); err != nil {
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
		config: config, queue: make(chan []message.Message, queueLength), turn: make(chan struct{}, 1),
		lost: map[message.ID]stretch{},
	}, nil
}

// Offer takes a live message. One that cannot be an event costs no I/O; any other is queued for Run.
func (in *Inbox) Offer(ctx context.Context, m message.Message) {
	if in.mayCount(m) {
		in.enqueue(ctx, []message.Message{m})
	}
}

// OfferAll is Offer for messages that have waited together, so that they share a commit.
func (in *Inbox) OfferAll(ctx context.Context, messages []message.Message) {
	messages = slices.DeleteFunc(slices.Clone(messages), func(m message.Message) bool { return !in.mayCount(m) })
	for batch := range slices.Chunk(messages, maxBatch) {
		in.enqueue(ctx, batch)
	}
}

// mayCount refuses a message that cannot be an event.
func (in *Inbox) mayCount(m message.Message) bool {
	reason := in.config.Scope.Judge(m)
	if reason != "" && reason != UnknownPlace {
		in.refuse(m, reason)
		return false
	}
	return true
}

func (in *Inbox) enqueue(ctx context.Context, messages []message.Message) {
	if ctx.Err() != nil {
		return // the select would queue some and drop others, and backfill would add those out of order
	}
	select {
	case in.queue <- messages:
	case <-ctx.Done():
	}
}

// Discard drops what a Run that failed has left in the queue. Backfill recovers it, and in order.
func (in *Inbox) Discard() {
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
		var batch []message.Message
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
	}
}
