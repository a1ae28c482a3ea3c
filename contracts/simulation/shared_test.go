package simulation

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/worker"
)

// ports returns the store with the ports that this history gives it. They alone make it shared.
func (k *process) ports() worker.Store {
	switch {
	case k.w.machines == 1:
		return store{k}
	case k.w.notifies:
		return notifyingStore{sharedStore{store{k}}}
	}
	return sharedStore{store{k}}
}

type sharedStore struct{ store }

func (s sharedStore) TakeLease(ctx context.Context, name string, ttl time.Duration) (lease.Term, error) {
	return stored(ctx, s.store, "TakeLease", func() (lease.Term, error) {
		term, err := s.process.store.TakeLease(decided(ctx), name, ttl)
		if term != 0 {
			s.w.tookLease(s.process)
		}
		return term, err
	})
}

func (s sharedStore) RenewLease(ctx context.Context, term lease.Term, ttl time.Duration) error {
	return s.call(ctx, "RenewLease", storeLatency, func() error { return s.process.store.RenewLease(decided(ctx), term, ttl) })
}

func (s sharedStore) ReleaseLease(ctx context.Context, name string) error {
	return s.call(ctx, "ReleaseLease", storeLatency, func() error {
		s.notify(func(w *lease.Watcher) { w.Freed() })
		return s.process.store.ReleaseLease(decided(ctx), name)
	})
}

func (s sharedStore) Attend(ctx context.Context, name string, ttl time.Duration) error {
	return s.call(ctx, "Attend", storeLatency, func() error { return s.process.store.Attend(decided(ctx), name, ttl) })
}

func (s sharedStore) Roll(ctx context.Context) (map[string]bool, error) {
	return stored(ctx, s.store, "Roll", func() (map[string]bool, error) { return s.process.store.Roll(decided(ctx)) })
}

func (w *world) tookLease(k *process) {
	switch old := w.holder; {
	case old == nil || old.name[0] == k.name[0]:
	case old.died.IsZero() && old.frozen():
		w.count("takeover from a frozen worker")
	default:
		w.count("takeover")
	}
	w.holder = k
}

type notifyingStore struct{ sharedStore }

func (s notifyingStore) Watch(ctx context.Context, watcher lease.Watcher) {
	err := s.call(ctx, "Watch", storeLatency, func() error {
		s.watcher = &watcher
		return nil
	})
	if err == nil {
		watcher.Connected()
		watcher.Changed()
		watcher.Freed()
	}
	<-ctx.Done()
}

// notify tells the other processes of a write, a little later.
func (k *process) notify(tell func(*lease.Watcher)) {
	for _, other := range k.w.processes {
		if other != nil && other != k && other.watcher != nil {
			watcher := other.watcher
			other.AfterFunc(upTo(other.dice("notification"), 2*storeLatency), func() { tell(watcher) })
		}
	}
}
