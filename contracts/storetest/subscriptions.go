package storetest

import (
	"context"
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/subscription"
)

type (
	subs    = []subscription.Subscription
	giveUps = []subscription.GiveUp
)

// Subscriptions checks a subscription.Store.
func Subscriptions(t *testing.T, open func(*testing.T) subscription.Store) {
	subscriptionReads(t, open)
	subscriptionChanges(t, open)
	subscriptionGiveUps(t, open)
}

// sub returns a subscription in which no two fields are alike.
func sub(id string) subscription.Subscription {
	return subscription.Subscription{
		ID: id, Owner: "owner" + awkwardText, Grant: "grant" + awkwardText, Name: "note" + awkwardText,
		Arguments: []byte(`{ "b":1.0, "a":"\u0000` + awkwardText + `" }`), URL: "https://example.com/a?b=%20" + awkwardText,
		State: subscription.Terminating, Cause: "revoked" + awkwardText, Dialect: protocol.SEP, Began: at(1), Expires: at(2), Refreshes: 1 << 40,
		Secret: "whsec_new" + awkwardText, OldSecret: "whsec_old" + awkwardText, OldSecretUntil: at(3),
		Salt: "salt" + awkwardText, Start: 1<<40 + 1, Reported: 1<<40 + 2,
		Earlier: subscription.Stretch{After: 1<<41 + 1, Through: 1<<41 + 2},
		Progress: subscription.Progress{
			Done: event.Point{Position: 1<<40 + 3, Check: math.MinInt64},
			Lost: event.Point{Position: 1<<40 + 4, Check: math.MaxInt64},
			Told: 1<<40 + 5, Refused: 1<<40 + 6, LastDelivery: at(4), LastError: protocol.Timeout, FailedSince: at(5),
		},
	}
}

func giveUp(p event.Position, id string) subscription.GiveUp {
	return subscription.GiveUp{Subscription: id, Position: p, EventID: "event" + awkwardText, Reason: protocol.HTTP5xx, Status: 503, Time: at(6)}
}

func apply(t *testing.T, s subscription.Store, change subscription.Change) {
	t.Helper()
	require.NoError(t, s.ChangeSubscriptions(t.Context(), func(subs) (subscription.Change, error) { return change, nil }))
}

func subscriptionReads(t *testing.T, open func(*testing.T) subscription.Store) {
	t.Run("an unknown id is not found", func(t *testing.T) {
		s := open(t)
		assert.Empty(t, got(s.Subscriptions(t.Context()))(t))
		apply(t, s, subscription.Change{Save: subs{sub("a")}})
		assert.ErrorIs(t, errorOf(s.Subscription(t.Context(), "A")), subscription.ErrNotFound)
	})
	t.Run("every field comes back, set or zero", func(t *testing.T) {
		s, want := open(t), subs{sub("a"), {ID: "b"}}
		apply(t, s, subscription.Change{Save: want})
		assert.Equal(t, want, got(s.Subscriptions(t.Context()))(t))
		for _, w := range want {
			assert.Equal(t, w, got(s.Subscription(t.Context(), w.ID))(t))
		}
	})
	t.Run("times are kept to the millisecond", func(t *testing.T) {
		s, given, lost := open(t), sub("a"), giveUp(1, "a")
		given.Began, given.Expires, given.OldSecretUntil = fine(1), fine(2), fine(3)
		given.Progress.LastDelivery, given.Progress.FailedSince, lost.Time = fine(4), fine(5), fine(6)
		apply(t, s, subscription.Change{Save: subs{given}, GiveUps: giveUps{lost}})
		assert.Equal(t, sub("a"), got(s.Subscription(t.Context(), "a"))(t))
		assert.Equal(t, giveUps{giveUp(1, "a")}, got(s.GiveUps(t.Context(), 0, 1))(t))
	})
	t.Run("subscriptions are ordered by the bytes of their ids", func(t *testing.T) {
		s := open(t)
		apply(t, s, subscription.Change{Save: subs{sub("a"), sub("_"), sub("9"), sub("B"), sub("10")}})
		assert.Equal(t, subs{sub("10"), sub("9"), sub("B"), sub("_"), sub("a")}, got(s.Subscriptions(t.Context()))(t))
	})
	t.Run("ids are told apart by every byte", func(t *testing.T) {
		s := open(t)
		var want subscription.Change
		for _, id := range lookalikes {
			want.Save, want.GiveUps = append(want.Save, sub(id)), append(want.GiveUps, giveUp(1, id))
		}
		apply(t, s, want)
		assert.Equal(t, want.GiveUps, got(s.GiveUps(t.Context(), 0, 100))(t))
		for _, w := range want.Save {
			assert.Equal(t, w, got(s.Subscription(t.Context(), w.ID))(t))
		}
		apply(t, s, subscription.Change{Delete: lookalikes[:3]})
		assert.Equal(t, want.Save[3:], got(s.Subscriptions(t.Context()))(t))
	})
	t.Run("callers share no memory with the store", func(t *testing.T) {
		s, given := open(t), sub("a")
		apply(t, s, subscription.Change{Save: subs{given}})
		clear(given.Arguments)
		clear(got(s.Subscription(t.Context(), "a"))(t).Arguments)
		clear(got(s.Subscriptions(t.Context()))(t)[0].Arguments)
		assert.Equal(t, sub("a"), got(s.Subscription(t.Context(), "a"))(t))
	})
	t.Run("a cancelled context fails every call and changes nothing", func(t *testing.T) {
		s, ctx := open(t), cancelled(t)
		for _, err := range []error{
			errorOf(s.Subscriptions(ctx)), errorOf(s.Subscription(ctx, "a")), errorOf(s.GiveUps(ctx, 0, 1)), errorOf(s.PruneGiveUps(ctx, 1, 1)),
			s.ChangeSubscriptions(ctx, func(subs) (subscription.Change, error) { return subscription.Change{Save: subs{sub("a")}}, nil }),
		} {
			assert.ErrorIs(t, err, context.Canceled)
		}
		assert.Empty(t, got(s.Subscriptions(t.Context()))(t))
	})
}

func subscriptionChanges(t *testing.T, open func(*testing.T) subscription.Store) {
	t.Run("plan is called once with all subscriptions in order", func(t *testing.T) {
		s := open(t)
		apply(t, s, subscription.Change{Save: subs{sub("a"), sub("B")}})
		var seen []subs
		require.NoError(t, s.ChangeSubscriptions(t.Context(), func(all subs) (subscription.Change, error) {
			seen = append(seen, all)
			return subscription.Change{}, nil
		}))
		assert.Equal(t, []subs{{sub("B"), sub("a")}}, seen)
	})
	t.Run("one change inserts, replaces and deletes", func(t *testing.T) {
		s := open(t)
		apply(t, s, subscription.Change{Save: subs{sub("a"), sub("b"), sub("c")}})
		apply(t, s, subscription.Change{Save: subs{{ID: "a"}, sub("d")}, Delete: []string{"b", "unknown"}})
		assert.Equal(t, subs{{ID: "a"}, sub("c"), sub("d")}, got(s.Subscriptions(t.Context()))(t))
	})
	t.Run("an error from plan changes nothing and is returned", func(t *testing.T) {
		s := open(t)
		apply(t, s, subscription.Change{Save: subs{sub("a")}})
		assert.ErrorIs(t, s.ChangeSubscriptions(t.Context(), func(all subs) (subscription.Change, error) {
			clear(all[0].Arguments)
			return subscription.Change{Save: subs{sub("b")}, Delete: []string{"a"}, GiveUps: giveUps{giveUp(1, "a")}}, errPlan
		}), errPlan)
		assert.Equal(t, subs{sub("a")}, got(s.Subscriptions(t.Context()))(t))
		assert.Empty(t, got(s.GiveUps(t.Context(), 0, 1))(t))
	})
	t.Run("a plan that panics leaves the store usable", func(t *testing.T) {
		s := open(t)
		assert.PanicsWithValue(t, errPlan, func() {
			_ = s.ChangeSubscriptions(t.Context(), func(subs) (subscription.Change, error) { panic(errPlan) })
		})
		apply(t, s, subscription.Change{Save: subs{sub("a")}})
	})
	t.Run("concurrent changes lose no update and appear whole", func(t *testing.T) {
		s := open(t)
		count := func(all subs) (subscription.Change, error) {
			if len(all) == 0 {
				all = subs{{ID: "a"}, {ID: "b"}}
			}
			runtime.Gosched()
			all[0].Refreshes++
			all[1].Refreshes++
			return subscription.Change{Save: all}, nil
		}
		during(func() {
			together(func(_, _ int) { assert.NoError(t, s.ChangeSubscriptions(t.Context(), count)) })
		}, func() {
			if all := got(s.Subscriptions(t.Context()))(t); len(all) > 0 {
				require.Len(t, all, 2)
				require.Equal(t, all[0].Refreshes, all[1].Refreshes)
			}
		})
		assert.EqualValues(t, workers*rounds, got(s.Subscription(t.Context(), "a"))(t).Refreshes)
	})
}

func subscriptionGiveUps(t *testing.T, open func(*testing.T) subscription.Store) {
	ordered := giveUps{giveUp(1, "z"), giveUp(2, "B"), giveUp(2, "a"), giveUp(10, "a")}
	filled := func(t *testing.T) subscription.Store {
		s := open(t)
		apply(t, s, subscription.Change{Save: subs{sub("a")}, GiveUps: giveUps{ordered[3], ordered[2], ordered[0], ordered[1]}})
		return s
	}
	t.Run("give-ups are paged by position and subscription", func(t *testing.T) {
		s := filled(t)
		assert.Equal(t, ordered, got(s.GiveUps(t.Context(), 0, 10))(t))
		assert.Equal(t, ordered[1:3], got(s.GiveUps(t.Context(), 1, 2))(t))
		assert.Empty(t, got(s.GiveUps(t.Context(), 10, 10))(t))
		assert.Empty(t, got(s.GiveUps(t.Context(), 0, 0))(t))
	})
	t.Run("a give-up replaces the one for its subscription and position", func(t *testing.T) {
		s, again := filled(t), subscription.GiveUp{Subscription: "a", Position: 2}
		apply(t, s, subscription.Change{GiveUps: giveUps{again}})
		assert.Equal(t, giveUps{ordered[0], ordered[1], again, ordered[3]}, got(s.GiveUps(t.Context(), 0, 10))(t))
	})
	t.Run("give-ups outlive their subscription", func(t *testing.T) {
		s := filled(t)
		apply(t, s, subscription.Change{Delete: []string{"a"}})
		assert.Equal(t, ordered, got(s.GiveUps(t.Context(), 0, 10))(t))
	})
	t.Run("pruning removes at most limit give-ups through a position", func(t *testing.T) {
		s := filled(t)
		assert.Zero(t, got(s.PruneGiveUps(t.Context(), 2, 0))(t))
		for _, want := range []int{2, 1, 0} {
			assert.Equal(t, want, got(s.PruneGiveUps(t.Context(), 2, 2))(t))
		}
		assert.Equal(t, ordered[3:], got(s.GiveUps(t.Context(), 0, 10))(t))
	})
}
