package storetest

import (
	"context"
	"errors"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/document"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/subscription"
	"github.com/earshot-mcp/earshot/core/transfer"
)

// Store is every port that a worker needs of a store of its own.
type Store interface {
	event.Store
	subscription.Store
	reply.Store
	inbox.Store
	backfill.Store
	document.Store
	transfer.Store
}

// All runs every suite but [Lease], which is for a shared store, and [Client], which is for a subscriber's.
// It runs [Keyed] if the store is a reply.KeyedStore.
func All(t *testing.T, open func(*testing.T) Store) {
	t.Run("Log", func(t *testing.T) { Log(t, func(t *testing.T) event.Store { return open(t) }) })
	t.Run("Subscriptions", func(t *testing.T) { Subscriptions(t, func(t *testing.T) subscription.Store { return open(t) }) })
	t.Run("Replies", func(t *testing.T) { Replies(t, func(t *testing.T) reply.Store { return open(t) }) })
	t.Run("Marks", func(t *testing.T) { Marks(t, func(t *testing.T) backfill.Store { return open(t) }) })
	t.Run("Inbox", func(t *testing.T) { Inbox(t, func(t *testing.T) InboxStore { return open(t) }) })
	t.Run("Documents", func(t *testing.T) { Documents(t, func(t *testing.T) document.Store { return open(t) }) })
	t.Run("Transfer", func(t *testing.T) { Transfer(t, open) })
	t.Run("Keyed", func(t *testing.T) {
		if _, ok := open(t).(reply.KeyedStore); !ok {
			t.Skip("the store is no reply.KeyedStore, so it serves only replies of text")
		}
		Keyed(t, func(t *testing.T) reply.KeyedStore {
			keyed, _ := open(t).(reply.KeyedStore)
			return keyed
		})
	})
}

const (
	// awkwardText is what a text column is most likely to cut short, refuse or normalise.
	awkwardText = " nul\x00 invalid\xff\xc3( 👩‍👧 e\u0301 '\"\\ %_ \r\n"
	hugeID      = message.ID(math.MaxUint64)

	workers = 4
	rounds  = 8
)

// lookalikes are keys, in byte order, that become equal if a store cuts text at NUL, mends or escapes it.
var lookalikes = []string{"\x00", "k", "k\x00", "k\x00a", "k\x00b", `k\000`, `k\x00`, "k\ufffd", "k\xfe", "k\xff"}

var errPlan = errors.New("the plan failed")

// at returns a time some milliseconds after a fixed one.
func at(ms int) time.Time { return time.UnixMilli(1_800_000_000_000 + int64(ms)).UTC() }

// fine returns a time in another zone that a store keeps as at(ms).
func fine(ms int) time.Time { return at(ms).Add(999 * time.Microsecond).In(time.FixedZone("", 3600)) }

func cancelled(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ctx
}

// together runs work on several goroutines, some rounds on each, and waits for them.
func together(work func(worker, round int)) {
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			for round := range rounds {
				work(worker, round)
			}
		})
	}
	group.Wait()
}

// during calls check over and over until write, which runs beside it, has returned.
func during(write, check func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		write()
	}()
	defer func() { <-done }()
	for {
		check()
		select {
		case <-done:
			return
		default:
		}
	}
}

// got turns a call's results into a function that fails the test on an error, and returns the value.
func got[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func errorOf[T any](_ T, err error) error { return err }
