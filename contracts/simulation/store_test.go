package simulation

import (
	"context"
	"strconv"
	"time"

	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/subscription"
)

const storeLatency = 4 * time.Millisecond

// always is the store's own context: call has decided already whether the effect takes place.
var always = context.Background()

func stored[T any](ctx context.Context, k *worker, label string, effect func() (T, error)) (result T, err error) {
	err = k.call(ctx, label, storeLatency, func() (err error) {
		result, err = effect()
		return err
	})
	return result, err
}

func (k *worker) Bounds(ctx context.Context) (event.Bounds, error) {
	return stored(ctx, k, "Bounds", func() (event.Bounds, error) { return k.store.Bounds(always) })
}

func (k *worker) Append(ctx context.Context, ids []string, plan func(event.Bounds, map[string]bool) []event.Entry) error {
	return k.call(ctx, "Append", storeLatency, func() error {
		return k.store.Append(always, ids, func(bounds event.Bounds, held map[string]bool) []event.Entry {
			entries := plan(bounds, held)
			k.w.appended(bounds.Head, entries)
			return entries
		})
	})
}

func (k *worker) Read(ctx context.Context, after event.Position, limit int) (floor event.Point, entries []event.Entry, err error) {
	err = k.call(ctx, "Read after "+strconv.Itoa(int(after)), storeLatency, func() (err error) {
		floor, entries, err = k.store.Read(always, after, limit)
		return err
	})
	return floor, entries, err
}

func (k *worker) Find(ctx context.Context, id string) (event.Entry, error) {
	return stored(ctx, k, "Find "+id, func() (event.Entry, error) { return k.store.Find(always, id) })
}

func (k *worker) Prune(ctx context.Context, floor event.Point, ageFloor time.Time) error {
	return k.call(ctx, "Prune through "+strconv.Itoa(int(floor.Position)), storeLatency, func() error {
		k.w.pruned(floor)
		return k.store.Prune(always, floor, ageFloor)
	})
}

func (k *worker) Claim(ctx context.Context, identity inbox.Identity) (inbox.Identity, error) {
	return stored(ctx, k, "Claim", func() (inbox.Identity, error) { return k.store.Claim(always, identity) })
}

func (k *worker) Usage(ctx context.Context, source string, after, until time.Time) (inbox.Usage, error) {
	return stored(ctx, k, "Usage", func() (inbox.Usage, error) { return k.store.Usage(always, source, after, until) })
}

func (k *worker) Marks(ctx context.Context, scope string) ([]backfill.Mark, error) {
	return stored(ctx, k, "Marks "+scope, func() ([]backfill.Mark, error) { return k.store.Marks(always, scope) })
}

func (k *worker) SaveMarks(ctx context.Context, scope string, save []backfill.Mark, forget []message.ID) error {
	return k.call(ctx, "SaveMarks "+scope, storeLatency, func() error { return k.store.SaveMarks(always, scope, save, forget) })
}

func (k *worker) Subscriptions(ctx context.Context) ([]subscription.Subscription, error) {
	return stored(ctx, k, "Subscriptions", func() ([]subscription.Subscription, error) { return k.store.Subscriptions(always) })
}

func (k *worker) Subscription(ctx context.Context, id string) (subscription.Subscription, error) {
	return stored(ctx, k, "Subscription "+id[:10], func() (subscription.Subscription, error) { return k.store.Subscription(always, id) })
}

func (k *worker) ChangeSubscriptions(ctx context.Context, plan func([]subscription.Subscription) (subscription.Change, error)) error {
	return k.call(ctx, "ChangeSubscriptions", storeLatency, func() error { return k.store.ChangeSubscriptions(always, plan) })
}

func (k *worker) GiveUps(ctx context.Context, after event.Position, limit int) ([]subscription.GiveUp, error) {
	return stored(ctx, k, "GiveUps", func() ([]subscription.GiveUp, error) { return k.store.GiveUps(always, after, limit) })
}

func (k *worker) PruneGiveUps(ctx context.Context, through event.Position, limit int) (int, error) {
	return stored(ctx, k, "PruneGiveUps", func() (int, error) { return k.store.PruneGiveUps(always, through, limit) })
}

func (k *worker) Reply(ctx context.Context, eventID string) (reply.Entry, error) {
	return stored(ctx, k, "Reply "+eventID, func() (reply.Entry, error) { return k.store.Reply(always, eventID) })
}

func (k *worker) UpdateReply(ctx context.Context, eventID string, update func(*reply.Entry) error) error {
	return k.call(ctx, "UpdateReply "+eventID, storeLatency, func() error { return k.store.UpdateReply(always, eventID, update) })
}

func (k *worker) UnsettledReplies(ctx context.Context) ([]reply.Entry, error) {
	return stored(ctx, k, "UnsettledReplies", func() ([]reply.Entry, error) { return k.store.UnsettledReplies(always) })
}

func (k *worker) PruneReplies(ctx context.Context, through event.Position, limit int) (int, error) {
	return stored(ctx, k, "PruneReplies", func() (int, error) { return k.store.PruneReplies(always, through, limit) })
}
