package mcpclient_test

import (
	"context"
	"errors"
	"os/exec"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/core/client"
)

// backend notes what it is asked.
type backend struct {
	asked []any
	err   error
}

func manage(b mcpclient.Backend) mcpclient.ManagedFactory {
	return func(context.Context, mcpclient.Endpoint) (mcpclient.Backend, error) { return b, nil }
}

func (b *backend) note(asked any, status mcpclient.ManagedStatus) (mcpclient.ManagedSubscription, error) {
	b.asked = append(b.asked, asked)
	return mcpclient.ManagedSubscription{ID: "watch-1", Status: status}, b.err
}

func (b *backend) Subscribe(_ context.Context, request mcpclient.ManagedRequest) (mcpclient.ManagedSubscription, error) {
	return b.note(request, mcpclient.StatusPending)
}

func (b *backend) Get(_ context.Context, id string) (mcpclient.ManagedSubscription, error) {
	return b.note(id, mcpclient.StatusActive)
}

func (b *backend) Unsubscribe(_ context.Context, id string) (mcpclient.ManagedSubscription, error) {
	return b.note(id, mcpclient.StatusStopped)
}

func (b *backend) List(_ context.Context, query mcpclient.ManagedQuery) (mcpclient.ManagedPage, error) {
	record, err := b.note(query, query.Status)
	return mcpclient.ManagedPage{Subscriptions: []mcpclient.ManagedSubscription{record}, NextCursor: "next"}, err
}

func TestManagedCallsGoToTheBackendAndTheCatalogToTheServer(t *testing.T) {
	ctx, b, f := t.Context(), &backend{}, newFront(t, stateless(newServer(&events{})))
	c := connect(t, mcpclient.Config{URL: f.url, Managed: manage(b)})
	request := mcpclient.ManagedRequest{Name: "any", Arguments: []byte(large), Context: []byte(`"chat"`), IdempotencyKey: "k", Lifetime: client.Indefinite}
	query := mcpclient.ManagedQuery{Cursor: "c", Limit: 5, Status: mcpclient.StatusNeedsAuth}

	made, err := c.SubscribeManaged(ctx, request)
	require.NoError(t, err)
	got, err := c.GetManaged(ctx, "a")
	require.NoError(t, err)
	listed, err := c.ListManaged(ctx, query)
	require.NoError(t, err)
	stopped, err := c.UnsubscribeManaged(ctx, "b")
	require.NoError(t, err)
	b.err = errors.New("the backend is down")
	require.Equal(t, b.err, c.Unsubscribe(ctx, "c"))
	require.Equal(t, []any{request, "a", query, "b", "c"}, b.asked)
	require.Equal(t, []mcpclient.ManagedStatus{"pending", "active", "needs_auth", "stopped"},
		[]mcpclient.ManagedStatus{made.Status, got.Status, listed.Subscriptions[0].Status, stopped.Status})
	require.Equal(t, "next", listed.NextCursor)

	require.Empty(t, f.seen("events/list"))
	catalog, err := c.Events(ctx)
	require.NoError(t, err)
	require.Len(t, catalog, 2)
	require.NoError(t, c.Close())
	_, err = c.GetManaged(ctx, "a")
	require.ErrorIs(t, err, mcpclient.ErrClosed)
}

func TestTheFactoryRunsOnceBeforeAnythingIsOpened(t *testing.T) {
	var told []mcpclient.Endpoint
	var failure error
	factory := func(_ context.Context, server mcpclient.Endpoint) (mcpclient.Backend, error) {
		told = append(told, server)
		return &backend{}, failure
	}
	f := newFront(t, stateless(newServer(&events{})))
	c := connect(t, mcpclient.Config{URL: f.url, Managed: factory})
	f.answer("events/list", page(502))
	_, err := c.Events(t.Context())
	require.NoError(t, err)
	require.Len(t, f.seen("server/discover"), 2)

	failure = errors.New("unknown server")
	_, err = mcpclient.Connect(t.Context(), mcpclient.Config{Managed: factory, Command: func() *exec.Cmd {
		t.Error("the command was asked for")
		return command()
	}})
	require.ErrorIs(t, err, failure)
	require.Equal(t, []mcpclient.Endpoint{{Kind: mcpclient.HTTP, URL: f.url}, {Kind: mcpclient.Custom}}, told)
}

func TestAManagedLifetimeMustLieAhead(t *testing.T) {
	b := &backend{}
	c := connect(t, mcpclient.Config{Command: command, Managed: manage(b)})
	var now time.Duration
	synctest.Test(t, func(*testing.T) { now = mcpclient.Until(time.Now()) })
	for _, lifetime := range []time.Duration{now, mcpclient.Until(time.Now().Add(-time.Second))} {
		_, err := c.SubscribeManaged(t.Context(), mcpclient.ManagedRequest{Name: "any", Lifetime: lifetime})
		require.ErrorIs(t, err, client.ErrInvalid)
	}
	require.Empty(t, b.asked)
	require.InDelta(t, 24, mcpclient.Until(time.Now().Add(24*time.Hour)).Hours(), 1)
	require.Less(t, mcpclient.Until(time.Now().AddDate(1000, 0, 0)), client.Indefinite)
}

func TestAManagedSubscriptionWithoutALifetimeLastsUntilStopped(t *testing.T) {
	b := &backend{}
	c := connect(t, mcpclient.Config{Command: command, Managed: manage(b)})
	_, err := c.SubscribeManaged(t.Context(), mcpclient.ManagedRequest{Name: "any"})
	require.NoError(t, err)
	require.Equal(t, []any{mcpclient.ManagedRequest{Name: "any", Lifetime: client.Indefinite}}, b.asked)
}

func TestCallsOfTheOtherModeAreRefused(t *testing.T) {
	ctx := t.Context()
	failed := func(_ any, err error) error { return err }
	direct, f := start(t)
	managed, plain := connect(t, mcpclient.Config{URL: f.url, Managed: manage(&backend{})}), connect(t, mcpclient.Config{URL: f.url})
	for _, c := range []*mcpclient.Client{managed, plain} {
		require.ErrorIs(t, failed(c.Subscribe(ctx, comments)), mcpclient.ErrNotDirect)
		require.ErrorIs(t, failed(c.Refresh(ctx, "key")), mcpclient.ErrNotDirect)
		require.ErrorIs(t, c.Renew(ctx, client.RenewOptions{}), mcpclient.ErrNotDirect)
		require.NoError(t, echo(ctx, c))
	}
	require.ErrorIs(t, plain.Unsubscribe(ctx, "key"), mcpclient.ErrNotDirect)
	for _, c := range []*mcpclient.Client{direct, plain} {
		require.ErrorIs(t, failed(c.SubscribeManaged(ctx, mcpclient.ManagedRequest{})), mcpclient.ErrNotManaged)
		require.ErrorIs(t, failed(c.GetManaged(ctx, "id")), mcpclient.ErrNotManaged)
		require.ErrorIs(t, failed(c.ListManaged(ctx, mcpclient.ManagedQuery{})), mcpclient.ErrNotManaged)
		require.ErrorIs(t, failed(c.UnsubscribeManaged(ctx, "id")), mcpclient.ErrNotManaged)
	}
}
