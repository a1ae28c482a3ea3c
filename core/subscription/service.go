package subscription

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/internal/wake"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// Config is what a Service needs. The fields after Poster are optional.
type Config struct {
	Log     *event.Log
	Catalog event.Catalog
	Store   Store
	Poster  callback.Poster
	Clock   clock.Clock // nil is the system's
	Random  io.Reader   // nil is crypto/rand.Reader; another must be safe for concurrent use and never fail

	// MaxRecipients is the most live subscriptions of one event type. Zero leaves only the limit
	// of 100 in all.
	MaxRecipients int
	// RevokeCommand is what an operator runs, before an id, to end a subscription. The refusal of one
	// recipient too many names it.
	RevokeCommand string
	// RetryWindow is how long an event is retried against a receiver that fails. Zero means an hour.
	RetryWindow time.Duration
	// AllowLoopback admits HTTP callbacks to 127.0.0.1 and ::1.
	AllowLoopback bool
	// Lag is for a store that other processes change too. A sender reads its subscription again before
	// an attempt if its view is older than this, and a call that ends a subscription waits as long.
	Lag time.Duration
	// Delivered is told of each event that a subscriber has acknowledged. It must not block.
	Delivered func(protocol.Envelope)
	// GaveUp is told of each give-up, once it is stored. It must not block.
	GaveUp func(GiveUp)
	// Stalled is called about once a second while delivery is stuck for a reason other than a receiver. It must not block.
	Stalled func(error)
	Logger  *slog.Logger
}

// checkDelivery names the ports that subscribing and delivering lack. A Service that only lists or
// revokes does without them.
func (c Config) checkDelivery() error {
	return need.Fields{"Log": c.Log != nil, "Store": c.Store != nil, "Poster": c.Poster != nil}.Check("subscription.Config")
}

// Service answers the events/* methods, and delivers while [Service.Deliver] runs. It is safe for
// concurrent use.
type Service struct {
	config     Config
	changed    wake.Signal // fired after each change of a subscription, progress aside
	notes      notes
	roster     roster
	challenges limiter
	answered   answered
}

var _ protocol.Events = (*Service)(nil)

// NewService returns a Service.
func NewService(config Config) *Service {
	config.Clock, config.Random = need.Clock(config.Clock), need.Random(config.Random)
	config.RetryWindow = cmp.Or(config.RetryWindow, time.Hour)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.Delivered == nil {
		config.Delivered = func(protocol.Envelope) {}
	}
	return &Service{config: config, roster: roster{turn: make(chan struct{}, 1)}}
}

// List implements events/list. It fills in the delivery modes, and any schema that a type left out.
func (s *Service) List(context.Context, protocol.Caller) ([]protocol.Definition, error) {
	definitions := make([]protocol.Definition, len(s.config.Catalog))
	for i, t := range s.config.Catalog {
		t.Delivery = []string{protocol.Webhook}
		for _, schema := range []*[]byte{(*[]byte)(&t.InputSchema), (*[]byte)(&t.PayloadSchema)} {
			if len(*schema) == 0 {
				*schema = []byte(`{"type":"object"}`)
			}
		}
		definitions[i] = t.Definition
	}
	return definitions, nil
}

// Unchecked returns the definition of an event type whose arguments no Authorize checks. Core has no
// validator of JSON Schema, so the adapter that takes the request holds them to the InputSchema.
func (s *Service) Unchecked(name string) (definition protocol.Definition, ok bool) {
	for _, t := range s.config.Catalog {
		if t.Name == name {
			return t.Definition, t.Authorize == nil
		}
	}
	return protocol.Definition{}, false
}

// All returns the stored subscriptions, in any state.
func (s *Service) All(ctx context.Context) ([]Subscription, error) {
	if err := (need.Fields{"Store": s.config.Store != nil}).Check("subscription.Config"); err != nil {
		return nil, err
	}
	return s.config.Store.Subscriptions(ctx)
}

// SubscribedSince returns when the oldest live subscription of an event type began, or zero if it has none.
func (s *Service) SubscribedSince(ctx context.Context, name string) (since time.Time, err error) {
	all, err := s.All(ctx)
	if err != nil {
		return time.Time{}, fmt.Errorf("list subscriptions: %w", err)
	}
	for _, sub := range s.live(all) {
		if sub.Name == name && (since.IsZero() || sub.Began.Before(since)) {
			since = sub.Began
		}
	}
	return since, nil
}

// live leaves out those that today's catalog refuses, although their sender may not have noticed yet.
func (s *Service) live(all []Subscription) []Subscription {
	now := s.config.Clock.Now()
	return slices.DeleteFunc(slices.Clone(all), func(sub Subscription) bool {
		_, err := s.config.Catalog.Select(sub.Owner, sub.Name, sub.Arguments)
		return err != nil || !sub.Live(now)
	})
}

// Wake tells the senders that another process may have changed a subscription.
func (s *Service) Wake() { s.changed.Fire() }

// change writes to the store and tells the senders, even after an error: the commit may have gone through.
func (s *Service) change(ctx context.Context, plan func(all []Subscription) (Change, error)) error {
	if err := (need.Fields{"Store": s.config.Store != nil}).Check("subscription.Config"); err != nil {
		return err
	}
	defer s.changed.Fire()
	return s.config.Store.ChangeSubscriptions(ctx, plan)
}

func find(all []Subscription, id string) (Subscription, bool) {
	i := slices.IndexFunc(all, func(sub Subscription) bool { return sub.ID == id })
	if i < 0 {
		return Subscription{}, false
	}
	return all[i], true
}
