package memstore_test

import (
	"context"
	"iter"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/contracts/storetest"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/transfer"
)

// unkeyed is a store written without reply.KeyedStore: it has none of its methods, and drops the fields that only
// such a store keeps.
type unkeyed struct{ storetest.Store }

func bare(e reply.Entry) reply.Entry {
	parts := slices.Clone(e.Parts)
	for i := range parts {
		parts[i].Released = false
	}
	return reply.Entry{Question: e.Question, Text: e.Text, Parts: parts, Created: e.Created}
}

func (s unkeyed) UpdateReply(ctx context.Context, eventID string, update func(*reply.Entry) error) error {
	return s.Store.UpdateReply(ctx, eventID, func(e *reply.Entry) error {
		err := update(e)
		*e = bare(*e)
		return err
	})
}

func (s unkeyed) Import(ctx context.Context, items iter.Seq2[transfer.Item, error]) error {
	return s.Store.Import(ctx, func(yield func(transfer.Item, error) bool) {
		for item, err := range items {
			if item.Reply != nil {
				item.Reply = new(bare(*item.Reply))
			}
			if !yield(item, err) {
				return
			}
		}
	})
}

func TestAStoreWithoutKeysKeepsTheContracts(t *testing.T) {
	assert.NotImplements(t, (*reply.KeyedStore)(nil), unkeyed{})
	storetest.All(t, func(*testing.T) storetest.Store { return unkeyed{memstore.New()} })
}
