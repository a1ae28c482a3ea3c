package simulation

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
)

var _ reply.KeyedStore = store{}

func (k store) Entry(ctx context.Context, ref reply.Ref) (reply.Entry, error) {
	return stored(ctx, k, "Entry "+ref.EventID+" "+ref.Key, func() (reply.Entry, error) { return k.store.Entry(decided(ctx), ref) })
}

func (k store) UpdateEntry(ctx context.Context, ref reply.Ref, quota reply.Quota, update func(*reply.Entry) error) error {
	return k.call(ctx, "UpdateEntry "+ref.EventID+" "+ref.Key, storeLatency, func() error {
		return k.store.UpdateEntry(decided(ctx), ref, quota, update)
	})
}

func (k store) EntriesOf(ctx context.Context, eventID string) ([]reply.Entry, error) {
	return stored(ctx, k, "EntriesOf "+eventID, func() ([]reply.Entry, error) { return k.store.EntriesOf(decided(ctx), eventID) })
}

func (k store) EntryOfMessage(ctx context.Context, id message.ID) (reply.Entry, error) {
	return stored(ctx, k, "EntryOfMessage "+id.String(), func() (reply.Entry, error) { return k.store.EntryOfMessage(decided(ctx), id) })
}

func (k store) EntryOfToken(ctx context.Context, token string) (reply.Entry, error) {
	return stored(ctx, k, "EntryOfToken", func() (reply.Entry, error) { return k.store.EntryOfToken(decided(ctx), token) })
}

func (k store) UnsettledEntries(ctx context.Context) ([]reply.Entry, error) {
	return stored(ctx, k, "UnsettledEntries", func() ([]reply.Entry, error) { return k.store.UnsettledEntries(decided(ctx)) })
}

func (k store) DueEntries(ctx context.Context, limit int) ([]reply.Entry, error) {
	return stored(ctx, k, "DueEntries", func() ([]reply.Entry, error) { return k.store.DueEntries(decided(ctx), limit) })
}

func (k store) PruneUnprompted(ctx context.Context, before time.Time, limit int) (int, error) {
	return stored(ctx, k, "PruneUnprompted", func() (int, error) { return k.store.PruneUnprompted(decided(ctx), before, limit) })
}
