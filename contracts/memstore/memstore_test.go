package memstore_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/contracts/storetest"
	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/subscription"
)

func TestStoreKeepsTheContracts(t *testing.T) {
	storetest.All(t, func(*testing.T) storetest.Store { return memstore.New() })
}

func TestStoreKeepsTheLease(t *testing.T) {
	storetest.Lease(t, func(*testing.T) storetest.LeaseStore { return memstore.New() })
}

func TestClientKeepsTheContract(t *testing.T) {
	storetest.Client(t, func(*testing.T) client.Store { return memstore.NewClient() })
}

func TestACloneKeepsWhatTheOriginalLaterChanges(t *testing.T) {
	ctx, original := t.Context(), memstore.New()
	write := func(s *memstore.Store, id string) {
		var p event.Position
		require.NoError(t, s.Append(ctx, nil, func(bounds event.Bounds, _ map[string]bool) []event.Entry {
			p = bounds.Head.Position + 1
			return []event.Entry{{Point: event.Point{Position: p}, Event: event.Event{ID: id}}}
		}))
		require.NoError(t, s.Prune(ctx, event.Point{Position: p - 1}, time.Unix(int64(p), 0)))
		require.NoError(t, s.SaveMarks(ctx, id, []backfill.Mark{{}}, nil))
		require.NoError(t, s.UpdateReply(ctx, "event", func(e *reply.Entry) error {
			e.Parts = append(e.Parts, reply.Part{Text: id})
			return nil
		}))
		require.NoError(t, s.ChangeSubscriptions(ctx, func([]subscription.Subscription) (subscription.Change, error) {
			return subscription.Change{Save: []subscription.Subscription{{ID: id}}, GiveUps: []subscription.GiveUp{{Position: p}}}, nil
		}))
	}
	want := original.Clone()
	write(want, "a")
	write(original, "a")

	backup := original.Clone()
	assert.Equal(t, original, backup)
	write(original, "b")
	assert.Equal(t, want, backup)
}
