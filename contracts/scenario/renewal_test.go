package scenario

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/client"
)

// watchedStore counts reads, and fails lists and updates while it is broken.
type watchedStore struct {
	client.Store
	reads  atomic.Int64
	broken atomic.Bool
}

func (a *agent) watchStore() *watchedStore {
	store := &watchedStore{Store: a.store}
	a.restartWith(func(c *client.Config) { c.Store = store })
	return store
}

func (s *watchedStore) Get(ctx context.Context, key string) (client.Record, error) {
	s.reads.Add(1)
	return s.Store.Get(ctx, key)
}

func (s *watchedStore) List(ctx context.Context) ([]client.Record, error) {
	if s.reads.Add(1); s.broken.Load() {
		return nil, errDisk
	}
	return s.Store.List(ctx)
}

func (s *watchedStore) Update(ctx context.Context, key string, change func(*client.Record) error) (client.Record, error) {
	if s.broken.Load() {
		return client.Record{}, errDisk
	}
	return s.Store.Update(ctx, key, change)
}

func TestRenewalsComeAheadOfExpiryAndSpreadOut(t *testing.T) {
	runAgent(t, func(a *agent) {
		began := time.Now()
		for range 20 {
			a.subscribe(keyed(""))
		}
		a.asked("subscribe")
		a.renew()
		pass(45 * time.Minute)
		calls, moments := a.asked("subscribe"), map[time.Duration]bool{}
		require.Len(a, calls, 20)
		for _, call := range calls {
			assert.WithinRange(a, call.At, began.Add(28*time.Minute), began.Add(44*time.Minute))
			moments[call.At.Sub(began)] = true
		}
		assert.Greater(a, len(moments), 10)
		a.hears()
	})
}

func TestTheLoopFollowsSubscriptionsThatComeAndGo(t *testing.T) {
	runAgent(t, func(a *agent) {
		a.on("subscribe", granting(time.Second, ""))
		a.renew()
		for range 2 {
			a.subscribe()
			for range 20 {
				pass(300 * time.Millisecond)
				require.Equal(a, 204, a.deliver(eventAt("c")))
			}
			require.NoError(a, a.Unsubscribe(a.Context(), "k"))
			a.asked("subscribe")
			pass(5 * time.Second)
			assert.Empty(a, a.asked("subscribe"))
		}
	})
}

func TestTheLoopFindsWhatAnotherProcessSubscribed(t *testing.T) {
	runAgent(t, func(a *agent) {
		a.renew()
		a.restartWith(func(*client.Config) {})
		a.subscribe()
		pass(45 * time.Minute)
		assert.Len(a, a.asked("subscribe"), 2)
	})
}

func TestTheLoopNeitherRenewsTheEndlessNorSpinsOnTheExpired(t *testing.T) {
	for _, c := range []struct {
		serve method
		calls int
	}{
		{saying(`{"id":"sub","refreshBefore":null}`, nil), 1},
		{granting(-time.Hour, ""), 7},
		{granting(time.Millisecond, ""), 601},
	} {
		runAgent(t, func(a *agent) {
			a.on("subscribe", c.serve)
			a.subscribe()
			a.renew()
			pass(time.Minute)
			assert.Len(a, a.asked("subscribe"), c.calls)
		})
	}
}

func TestTheLoopSettlesEveryUnknownOutcomeAtOnceAndTellsOfTruncation(t *testing.T) {
	runAgent(t, func(a *agent) {
		for range 2 { // of a first request, and of a refresh
			a.on("subscribe", saying("", errLink))
			_, err := a.trySubscribe()
			require.ErrorIs(a, err, errLink)
			a.on("subscribe", granting(time.Hour, `,"truncated":true`))
			stop := a.renew()
			a.hears("truncated k")
			assert.Equal(a, client.Active, a.record().Status)
			pass(45 * time.Minute)
			a.hears("truncated k")
			a.on("subscribe", granting(time.Hour, ""))
			pass(time.Hour)
			a.hears()
			stop()
		}
	})
}

func TestTruncationIsToldEvenIfTheResultCannotBeStored(t *testing.T) {
	runAgent(t, func(a *agent) {
		store := a.watchStore()
		a.subscribe()
		pass(time.Hour)
		a.on("subscribe", granting(time.Hour, `,"truncated":true`).after(func() { store.broken.Store(true) }))
		a.renew()
		a.hears("truncated k", "k: store the result: the disk is full")
	})
}

func TestFailedRenewalsBackOffToAMinuteAndRecover(t *testing.T) {
	runAgent(t, func(a *agent) {
		a.subscribe()
		a.asked("subscribe")
		a.on("subscribe", saying("", errLink))
		a.renew()
		pass(time.Hour)
		calls := a.asked("subscribe")
		require.Greater(a, len(calls), 12)
		errs := []string{"k: events/subscribe: the link broke"}
		for i, call := range calls[1:] {
			assert.InEpsilon(a, min(200*time.Millisecond<<min(i, 9), time.Minute), call.At.Sub(calls[i].At), 0.21)
			errs = append(errs, errs[0])
		}
		a.hears(errs...)

		a.on("subscribe", granting(time.Hour, ""))
		pass(2 * time.Minute)
		assert.Equal(a, 204, a.deliver(eventAt("c")))
	})
}

func TestTheLoopOutlastsAStoreThatCannotBeListed(t *testing.T) {
	runAgent(t, func(a *agent) {
		store := a.watchStore()
		a.subscribe()
		pass(time.Hour)
		store.broken.Store(true)
		a.renew()
		a.hears(": the disk is full")
		store.broken.Store(false)
		pass(time.Second)
		assert.Equal(a, 204, a.deliver(eventAt("c")))
	})
}

func TestAHungRenewalTimesOutAndDelaysNeitherOthersNorTheEnd(t *testing.T) {
	runAgent(t, func(a *agent) {
		a.subscribe(keyed("hung"))
		a.subscribe(keyed("well"))
		pass(time.Hour)
		a.on("subscribe", func(ctx context.Context, params json.RawMessage) (string, error) {
			if strings.Contains(string(params), "=hung") {
				<-ctx.Done()
				return "", errLink
			}
			return granting(time.Hour, "")(ctx, params)
		})
		stop := a.renew()
		assert.Equal(a, time.Hour, time.Until(a.records()[1].RefreshBefore))
		pass(31 * time.Second)
		began := time.Now()
		stop()
		assert.Zero(a, time.Since(began))
		a.hears("hung: context deadline exceeded: events/subscribe: the link broke")
	})
}

func TestAChangeOfOneSubscriptionDoesNotRereadTheOthers(t *testing.T) {
	runAgent(t, func(a *agent) {
		const subscriptions = 30
		store := a.watchStore()
		a.renew()
		for i := range subscriptions {
			a.subscribe(keyed(fmt.Sprint(i)))
			pass(time.Millisecond)
		}
		assert.LessOrEqual(a, store.reads.Load(), int64(2*subscriptions))
	})
}
