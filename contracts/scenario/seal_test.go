package scenario

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/contracts/storetest"
	"github.com/earshot-mcp/earshot/core/seal"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// vault is a store with a subscription that has two secrets, one that has one, and one that has ended.
type vault struct {
	*testing.T
	store *memstore.Store
	plain []subscription.Subscription
}

func newVault(t *testing.T) vault {
	v := vault{T: t, store: memstore.New(), plain: []subscription.Subscription{
		{ID: "a", State: subscription.Active, Secret: secretA, OldSecret: secretB},
		{ID: "b", State: subscription.Active, Secret: secretA},
		{ID: "c", State: subscription.Unsubscribed},
	}}
	v.save(v.store, v.plain...)
	return v
}

func (v vault) open(key string) subscription.Store {
	v.Helper()
	s, err := seal.Open(v.Context(), v.store, key, rand.Reader)
	require.NoError(v, err)
	return s
}

func (v vault) refuses(key string, want error) {
	v.Helper()
	before := v.store.Clone()
	_, err := seal.Open(v.Context(), v.store, key, rand.Reader)
	assert.ErrorIs(v, err, want)
	assert.Equal(v, before, v.store)
}

func (v vault) save(s subscription.Store, all ...subscription.Subscription) {
	v.Helper()
	require.NoError(v, s.ChangeSubscriptions(v.Context(), func([]subscription.Subscription) (subscription.Change, error) {
		return subscription.Change{Save: all}, nil
	}))
}

func (v vault) list(s subscription.Store) []subscription.Subscription {
	v.Helper()
	all, err := s.Subscriptions(v.Context())
	require.NoError(v, err)
	return all
}

func TestASealedStoreKeepsTheContract(t *testing.T) {
	storetest.Subscriptions(t, func(t *testing.T) subscription.Store { return vault{T: t, store: memstore.New()}.open("key") })
}

func TestAKeySealsTheSecretsOfAnExistingStore(t *testing.T) {
	v := newVault(t)
	assert.Equal(t, v.plain, v.list(v.open("")))
	assert.Equal(t, v.plain, v.list(v.store))
	require.NoError(t, seal.Check(t.Context(), v.store, "any key"))

	assert.Equal(t, v.plain, v.list(v.open("key")))
	stored := v.list(v.store)
	for _, sub := range stored {
		assert.NotContains(t, string(sub.Secret+sub.OldSecret), "whsec_")
	}
	assert.NotEqual(t, stored[0].Secret, stored[1].Secret, "equal secrets must not show as such")
	assert.Equal(t, v.plain[2], stored[2])
}

func TestASecretIsSealedOnceHoweverOftenItIsSaved(t *testing.T) {
	v := newVault(t)
	v.open("key")
	stored := v.list(v.store)
	s := v.open("key")
	v.save(s, v.plain...)
	assert.Equal(t, stored, v.list(v.store))

	v.plain[1].Secret, v.plain[1].OldSecret = secretB, secretA
	v.save(s, v.plain[1])
	assert.Equal(t, stored[1].Secret, v.list(v.store)[1].OldSecret)
	assert.Equal(t, v.plain, v.list(s))
}

func TestAWrongOrMissingKeyIsRefusedEvenWhileNoSecretIsStored(t *testing.T) {
	for _, v := range []vault{newVault(t), {T: t, store: memstore.New()}} {
		v.open("key")
		for key, want := range map[string]error{"": seal.ErrKeyMissing, "other": seal.ErrKeyWrong} {
			v.refuses(key, want)
			assert.ErrorIs(t, seal.Check(t.Context(), v.store, key), want)
		}
		assert.NoError(t, seal.Check(t.Context(), v.store, "key"))
	}
}

func TestASecretThatWasAlteredOrMovedDoesNotOpen(t *testing.T) {
	v := newVault(t)
	s := v.open("key")
	stored := v.list(v.store)
	own := stored[1].Secret
	for _, bad := range []subscription.Subscription{{Secret: stored[0].Secret}, {Secret: own[:len(own)-4]}, {Secret: own[:12]}, {OldSecret: own + "!"}} {
		bad.ID = "b"
		v.save(v.store, bad)
		_, err := s.Subscription(t.Context(), "b")
		assert.ErrorIs(t, err, seal.ErrKeyWrong)
	}
}

func TestAWorkerWithoutTheKeyFailsClosedOnceAnotherSeals(t *testing.T) {
	v := newVault(t)
	keyless := v.open("")
	v.open("key")
	_, listErr := keyless.Subscriptions(t.Context())
	_, readErr := keyless.Subscription(t.Context(), "a")
	for _, err := range []error{listErr, readErr, keyless.ChangeSubscriptions(t.Context(), nil)} {
		assert.ErrorIs(t, err, seal.ErrKeyMissing)
	}
}

func TestForgettingTheKeyEndsWhatItSealedAndFreesTheStore(t *testing.T) {
	v, now := newVault(t), time.Now()
	v.open("lost")
	unsealed := subscription.Subscription{ID: "d", State: subscription.Active, Secret: secretB}
	v.save(v.store, unsealed)
	for _, want := range []int{2, 0} {
		ended, err := seal.Forget(t.Context(), v.store, now)
		require.NoError(t, err)
		assert.Equal(t, want, ended)
	}
	want := []subscription.Subscription{{ID: "a", State: subscription.Expired}, {ID: "b", State: subscription.Expired}, v.plain[2], unsealed}
	assert.Equal(t, want, v.list(v.open("")))
	assert.Equal(t, want, v.list(v.open("new")))
	v.refuses("lost", seal.ErrKeyWrong)
}

func TestASecretSealedAfterForgettingStillBindsTheStoreToItsKey(t *testing.T) {
	v := newVault(t)
	running := v.open("key")
	_, err := seal.Forget(t.Context(), v.store, time.Now())
	require.NoError(t, err)
	v.save(running, v.plain...)

	v.refuses("", seal.ErrKeyMissing)
	v.refuses("other", seal.ErrKeyWrong)
	assert.Equal(t, v.plain, v.list(v.open("key")))
}
