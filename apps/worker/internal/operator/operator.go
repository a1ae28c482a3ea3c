//go:build unix

// Package operator gives commands the store, whether or not a worker runs. They work on it directly,
// so nothing of them can be reached through the server's socket.
package operator

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/show"
	"github.com/earshot-mcp/earshot/apps/worker/internal/store"
	"github.com/earshot-mcp/earshot/contracts/schema"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/grant"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/subscription"
	"github.com/earshot-mcp/earshot/core/worker"
)

// Installation is core on an open store, without Discord and without delivery. It needs no encryption key:
// secrets pass through it as they are stored.
type Installation struct {
	Config        config.Config
	Store         store.Store
	Log           *event.Log
	Catalog       event.Catalog
	Subscriptions *subscription.Service
	Grants        *grant.Authority

	source config.Source
}

// With runs work on the store that the settings name.
func With(ctx context.Context, source config.Source, work func(*Installation) error) error {
	c, err := config.LoadOffline(source)
	if err != nil {
		return err
	}
	s, err := store.Of(c).OpenBesideWorker(ctx, c.StateDir)
	if errors.Is(err, store.ErrOlderWorker) {
		return fmt.Errorf("%w; restart it with this version, or use its own program for this command", err)
	}
	if errors.Is(err, store.ErrMissing) {
		return fmt.Errorf("%w; start "+program.Name()+" once, or check the settings", err)
	}
	if err != nil {
		return err
	}
	defer func() { _ = store.Close(s) }()
	now := clock.System{}
	o := &Installation{Config: c, Store: s, Catalog: c.Scope.Catalog(c.Owner, schema.Events()), source: source}
	if o.Log, err = event.Open(ctx, event.Config{Store: s, Clock: now, Random: rand.Reader, Capacity: c.MaxRecords}); err != nil {
		return err
	}
	subscriptions := subscription.Config{Log: o.Log, Catalog: o.Catalog, Store: s, Clock: now, Random: rand.Reader}
	if _, shared := s.(lease.Store); shared {
		subscriptions.Lag = worker.SharedLag
	}
	o.Subscriptions = subscription.NewService(subscriptions)
	o.Grants = grant.NewAuthority(grant.Config{Store: s, Subscriptions: o.Subscriptions, Clock: now, Random: rand.Reader})
	return work(o)
}

// Report runs work as With does, and prints its result.
func Report[V any](ctx context.Context, source config.Source, flags show.Flags, work func(*Installation) (V, error), describe func(*show.Page, V)) error {
	return With(ctx, source, func(o *Installation) error {
		value, err := work(o)
		if err != nil {
			return err
		}
		return show.Print(flags, value, func(page *show.Page) { describe(page, value) })
	})
}
