package simulation

import (
	"context"
	"strconv"
	"time"

	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/subscription"
)

const storeLatency = 4 * time.Millisecond

// store is a process's way to the store.
type store struct{ *process }

// decided keeps only the context's term: call has decided already whether the effect takes place.
func decided(ctx context.Context) context.Context { return context.WithoutCancel(ctx) }

func stored[T any](ctx context.Context, k store, label string, effect func() (T, error)) (result T, err error) {
	err = k.call(ctx, label, storeLatency, func() (err error) {
		result, err = effect()
		return err
	})
	return result, err
}

func (k store) Bounds(ctx context.Context) (event.Bounds, error) {
	return stored(ctx, k, "Bounds", func() (event.Bounds, error) { return k.store.Bounds(decided(ctx)) })
}

func (k store) Append(ctx context.Context, ids []string, plan func(event.Bounds, map[string]bool) []event.Entry) error {
	return k.call(ctx, "Append", storeLatency, func() error {
		return k.store.Append(decided(ctx), ids, func(bounds event.Bounds, held map[string]bool) []event.Entry {
			entries := plan(bounds, held)
			k.w.appended(bounds.Head, entries)
			k.notify(func(w *lease.Watcher) { w.Appended() })
			return entries
		})
	})
}

func (k store) Read(ctx context.Context, after event.Position, limit int) (floor event.Point, entries []event.Entry, err error) {
	err = k.call(ctx, "Read after "+strconv.Itoa(int(after)), storeLatency, func() (err error) {
		floor, entries, err = k.store.Read(decided(ctx), after, limit)
		return err
	})
	return floor, entries, err
}

func (k store) Find(ctx context.Context, id string) (event.Entry, error) {
	return stored(ctx, k, "Find "+id, func() (event.Entry, error) { return k.store.Find(decided(ctx), id) })
}

func (k store) Prune(ctx context.Context, floor event.Point, ageFloor time.Time) error {
	return k.call(ctx, "Prune through "+strconv.Itoa(int(floor.Position)), storeLatency, func() error {
		err := k.store.Prune(decided(ctx), floor, ageFloor)
		if err == nil {
			k.w.pruned(floor)
		}
		return err
	})
}

func (k store) Claim(ctx context.Context, identity inbox.Identity) (inbox.Identity, error) {
	return stored(ctx, k, "Claim", func() (inbox.Identity, error) { return k.store.Claim(decided(ctx), identity) })
}

func (k store) Usage(ctx context.Context, source string, after, until time.Time) (inbox.Usage, error) {
	return stored(ctx, k, "Usage", func() (inbox.Usage, error) { return k.store.Usage(decided(ctx), source, after, until) })
}

func (k store) Marks(ctx context.Context, scope string) ([]backfill.Mark, error) {
	return stored(ctx, k, "Marks "+scope, func() ([]backfill.Mark, error) { return k.store.Marks(decided(ctx), scope) })
}

func (k store) SaveMarks(ctx context.Context, scope string, save []backfill.Mark, forget []message.ID) error {
	return k.call(ctx, "SaveMarks "+scope, storeLatency, func() error { return k.store.SaveMarks(decided(ctx), scope, save, forget) })
}

func (k store) Subscriptions(ctx context.Context) ([]subscription.Subscription, error) {
	return stored(ctx, k, "Subscriptions", func() ([]subscription.Subscription, error) { return k.store.Subscriptions(decided(ctx)) })
}

func (k store) Subscription(ctx context.Context, id string) (subscription.Subscription, error) {
	return stored(ctx, k, "Subscription "+id[:10], func() (subscription.Subscription, error) { return k.store.Subscription(decided(ctx), id) })
}

func (k store) ChangeSubscriptions(ctx context.Context, plan func([]subscription.Subscription) (subscription.Change, error)) error {
	return k.call(ctx, "ChangeSubscriptions", storeLatency, func() error {
		k.notify(func(w *lease.Watcher) { w.Changed() })
		return k.store.ChangeSubscriptions(decided(ctx), plan)
	})
}

func (k store) GiveUps(ctx context.Context, after event.Position, limit int) ([]subscription.GiveUp, error) {
	return stored(ctx, k, "GiveUps", func() ([]subscription.GiveUp, error) { return k.store.GiveUps(decided(ctx), after, limit) })
}

func (k store) PruneGiveUps(ctx context.Context, through event.Position, limit int) (int, error) {
	return stored(ctx, k, "PruneGiveUps", func() (int, error) { return k.store.PruneGiveUps(decided(ctx), through, limit) })
}

func (k store) Reply(ctx context.Context, eventID string) (reply.Entry, error) {
	return stored(ctx, k, "Reply "+eventID, func() (reply.Entry, error) { return k.store.Reply(decided(ctx), eventID) })
}

func (k store) UpdateReply(ctx context.Context, eventID string, update func(*reply.Entry) error) error {
	return k.call(ctx, "UpdateReply "+eventID, storeLatency, func() error { return k.store.UpdateReply(decided(ctx), eventID, update) })
}

func (k store) UnsettledReplies(ctx context.Context) ([]reply.Entry, error) {
	return stored(ctx, k, "UnsettledReplies", func() ([]reply.Entry, error) { return k.store.UnsettledReplies(decided(ctx)) })
}

func (k store) PruneReplies(ctx context.Context, through event.Position, limit int) (int, error) {
	return stored(ctx, k, "PruneReplies", func() (int, error) { return k.store.PruneReplies(decided(ctx), through, limit) })
}

func (k store) Document(ctx context.Context, name string) ([]byte, error) {
	return stored(ctx, k, "Document "+name, func() ([]byte, error) { return k.store.Document(decided(ctx), name) })
}

func (k store) UpdateDocument(ctx context.Context, name string, update func([]byte) ([]byte, error)) error {
	return k.call(ctx, "UpdateDocument "+name, storeLatency, func() error { return k.store.UpdateDocument(decided(ctx), name, update) })
}
