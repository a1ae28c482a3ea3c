package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/internal/random"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/signature"
)

// Config is what a Subscriber needs. The fields after Store are optional.
type Config struct {
	Server Server
	Store  Store
	Clock  clock.Clock // nil is the system's
	Random io.Reader   // nil is crypto/rand.Reader; another must be safe for concurrent use and never fail

	// AllowLoopback admits HTTP callbacks whose host is written as 127.0.0.1 or ::1.
	AllowLoopback     bool
	ValidateArguments Validator
}

// Subscriber makes, renews and ends webhook subscriptions. It is safe for concurrent use.
type Subscriber struct {
	config   Config
	turns    turns
	renewals sync.Map // its keys are the *renewal of each running Renew
}

// NewSubscriber returns a Subscriber.
func NewSubscriber(config Config) *Subscriber {
	need.Fields{"Server": config.Server != nil, "Store": config.Store != nil}.Must("client.Config")
	config.Clock, config.Random = need.Clock(config.Clock), need.Random(config.Random)
	return &Subscriber{config: config}
}

// SubscribeError says that a subscribe request failed, or that its outcome is unknown. Its record
// stays in the store: refresh or unsubscribe it by the Key, or leave it to [Subscriber.Renew].
type SubscribeError struct {
	Key string
	Err error
}

func (e *SubscribeError) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *SubscribeError) Unwrap() error { return e.Err }

// Subscribe makes a subscription. The receiver must be serving already, because the server
// challenges it before it answers.
func (s *Subscriber) Subscribe(ctx context.Context, request Request) (Subscription, error) {
	request.Key = cmp.Or(request.Key, random.Text(s.config.Random))
	record, err := s.pending(ctx, request)
	if err != nil {
		return Subscription{}, err
	}
	release, err := s.turns.take(ctx, record.Key)
	if err != nil {
		return Subscription{}, err
	}
	defer release()
	if err := s.save(ctx, record); err != nil {
		return Subscription{}, err
	}
	defer s.changed(record.Subscription)
	subscription, err := s.send(ctx, record.Key)
	if err != nil {
		return subscription, &SubscribeError{Key: record.Key, Err: err}
	}
	return subscription, nil
}

// save stores a new record, or gives the one that has its key the new terms.
func (s *Subscriber) save(ctx context.Context, record Record) error {
	_, err := s.config.Store.Update(ctx, record.Key, func(stored *Record) error {
		if !record.sameAs(*stored) {
			return ErrKeyInUse
		}
		stored.Definition, stored.Lifetime, stored.MaxAge = record.Definition, record.Lifetime, record.MaxAge
		return nil
	})
	if errors.Is(err, ErrNotFound) {
		if err = nil; record.Secret == "" {
			record.Secret, err = signature.NewSecret(s.config.Random)
		}
		if err == nil {
			err = s.config.Store.Set(ctx, record)
		}
	}
	if err != nil {
		return fmt.Errorf("store the subscription: %w", err)
	}
	return nil
}

// Refresh renews the subscription that has this server id or key, from its latest cursor. If that
// fails, a subscription that is still valid goes on receiving.
func (s *Subscriber) Refresh(ctx context.Context, idOrKey string) (Subscription, error) {
	record, release, err := s.hold(ctx, idOrKey)
	if err != nil {
		return Subscription{}, err
	}
	defer release()
	defer s.changed(record.Subscription)
	return s.send(ctx, record.Key)
}

// Unsubscribe ends the subscription that has this server id or key. Its record stays, and the call
// fails, only while the server may still have the subscription and another try could end it.
func (s *Subscriber) Unsubscribe(ctx context.Context, idOrKey string) error {
	record, release, err := s.hold(ctx, idOrKey)
	if err != nil {
		return err
	}
	defer release()
	if err := s.cancel(ctx, record); err != nil {
		// A refresh may have changed the record while this call waited for its turn.
		latest, unread := s.config.Store.Get(ctx, record.Key)
		if unread != nil || !latest.goesDespite(err, s.config.Clock.Now()) {
			return err
		}
	}
	return s.config.Store.Delete(ctx, record.Key)
}

// goesDespite reports whether the record can be deleted although events/unsubscribe failed with err.
func (r Record) goesDespite(err error, now time.Time) bool {
	switch {
	case r.Status == Pending && !r.Renewing: // the server has refused every request, so it has nothing
		return true
	case errors.Is(err, protocol.InvalidParams): // it would refuse every later try as well
		return true
	case errors.Is(err, protocol.Forbidden): // a live subscription waits for the right credentials
		return !r.Renewing && !r.RefreshBefore.IsZero() && now.After(r.RefreshBefore)
	}
	return false
}

func (s *Subscriber) cancel(ctx context.Context, r Record) error {
	_, err := call[struct{}](ctx, s.config.Server, "events/unsubscribe", r.Name, protocol.UnsubscribeParams{
		Name: r.Name, Arguments: r.Arguments, Delivery: protocol.Delivery{Mode: protocol.Webhook, URL: r.URL},
	})
	if errors.Is(err, protocol.NotFound) {
		return nil
	}
	return err
}

// hold finds a record and takes its turn.
func (s *Subscriber) hold(ctx context.Context, idOrKey string) (record Record, release func(), err error) {
	if record, err = s.config.Store.GetByID(ctx, idOrKey); errors.Is(err, ErrNotFound) {
		record, err = s.config.Store.Get(ctx, idOrKey)
	}
	if err == nil {
		release, err = s.turns.take(ctx, record.Key)
	}
	return record, release, err
}
