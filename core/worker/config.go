package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/document"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/internal/random"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/subscription"
	"github.com/earshot-mcp/earshot/core/tool"
)

// Store is the ports that every worker needs. A store that is also a [lease.Store] is shared: several
// workers may use it, and one of them at a time listens and delivers.
type Store interface {
	event.Store
	subscription.Store
	reply.Store
	inbox.Store
	backfill.Store
	document.Store
}

// Discord is what a worker asks of Discord. The Client of adapters/discord is one.
type Discord interface {
	backfill.Discord
	message.Sender
	message.Typist
	message.Gateway
	message.Fetcher
	message.Downloader
	message.VenueFinder
	message.Editor
	message.Reactor
	message.ClickAnswerer
}

// The defaults of a Config.
const (
	DefaultMaxRecords    = 10_000
	DefaultRetention     = 7 * 24 * time.Hour
	DefaultLookBack      = 24 * time.Hour
	DefaultMaxRecipients = 1
)

// NoLookBack, as Config.LookBack, reads no history: a conversation that moved during an outage is a gap.
const NoLookBack time.Duration = -1

// Config is what a Worker needs. The fields after Poster are optional.
type Config struct {
	Scope   inbox.Scope // whose messages count; Bot and Author are required
	Owner   string      // any name for the person whom the worker serves; the store remembers it
	Store   Store
	Discord Discord
	Poster  callback.Poster // sends the webhooks

	// Events describes the event types to clients. Without it they are listed by name alone.
	Events []protocol.Definition
	// Policy narrows what the tools may do.
	Policy tool.Policy

	MaxRecords int           // the most events that the store holds
	Retention  time.Duration // how long an event is kept
	LookBack   time.Duration // how old a message may be and still be recovered after an outage
	// OnlySubscribed stores an event only while its type has a webhook subscriber.
	OnlySubscribed bool
	// NoTyping keeps the bot from showing as typing while the agent works.
	NoTyping bool

	MaxRecipients int           // the most live subscriptions of one event type
	RetryWindow   time.Duration // how long an event is retried against a receiver that fails; an hour
	AllowLoopback bool          // admits HTTP callbacks to 127.0.0.1 and ::1
	// EncryptionKey seals the subscriptions' secrets in the store, which then opens with that key alone.
	EncryptionKey string

	// Name names this run of this process, and no other. It is random by default.
	Name string
	// Predecessor is the Name of a run that is known to have ended, so that nobody need wait for its lease.
	Predecessor string
	// Version and Host tell workers apart in a status report.
	Version, Host string
	// RevokeCommand is what an operator runs, before an id, to end a subscription.
	RevokeCommand string
	// Explain adds the program's own advice to an error, before a status report or a warning shows it.
	Explain func(error) error

	Clock  clock.Clock // the system's by default
	Random io.Reader   // safe for concurrent use and never failing; crypto/rand.Reader by default
	Logger *slog.Logger
}

// validate names every wrong field at once.
func (c Config) validate() error {
	var wrong []error
	check := func(ok bool, problem string) {
		if !ok {
			wrong = append(wrong, errors.New(problem))
		}
	}
	check(c.Scope.Bot != 0, "Scope.Bot is required")
	check(c.Scope.Author != 0, "Scope.Author is required")
	check(c.Scope.Author == 0 || c.Scope.Author != c.Scope.Bot, "Scope.Author must not be the bot")
	check(c.Owner != "", "Owner is required")
	check(c.Store != nil, "Store is required")
	check(c.Discord != nil, "Discord is required")
	check(c.Poster != nil, "Poster is required")
	check(c.MaxRecords >= 0, "MaxRecords must not be negative")
	check(c.Retention >= 0, "Retention must not be negative")
	check(c.LookBack >= 0 || c.LookBack == NoLookBack, "LookBack must be NoLookBack or not negative")
	check(c.MaxRecipients >= 0, "MaxRecipients must not be negative")
	check(c.RetryWindow >= 0, "RetryWindow must not be negative")
	check(c.Name == "" || c.Name != c.Predecessor, "Name must differ from Predecessor")
	if len(wrong) > 0 {
		return fmt.Errorf("worker.Config: %w", errors.Join(wrong...))
	}
	return nil
}

func (c Config) withDefaults() Config {
	c.MaxRecords = cmp.Or(c.MaxRecords, DefaultMaxRecords)
	c.Retention = cmp.Or(c.Retention, DefaultRetention)
	c.LookBack = max(cmp.Or(c.LookBack, DefaultLookBack), 0)
	c.MaxRecipients = cmp.Or(c.MaxRecipients, DefaultMaxRecipients)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Clock == nil {
		c.Clock = clock.System{}
	}
	if c.Random == nil {
		c.Random = random.System
	}
	if c.Name == "" {
		c.Name = random.Text(c.Random)
	}
	if c.Events == nil {
		c.Events = []protocol.Definition{{Name: tool.DMEvent}, {Name: tool.MentionEvent}}
	}
	if c.Explain == nil {
		c.Explain = func(err error) error { return err }
	}
	return c
}

// Server serves a worker to its clients until ctx ends. One that returns sooner stops the worker.
type Server func(ctx context.Context) error
