package socket

import (
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/grant"
	"github.com/earshot-mcp/earshot/core/subscription"
)

func newAuthority() *grant.Authority {
	store := memstore.New()
	return grant.NewAuthority(grant.Config{
		Store: store, Subscriptions: subscription.NewService(subscription.Config{Store: store}), Clock: clock.System{}, Random: rand.Reader,
	})
}

func TestAGrantsWholeLifeCrossesTheSocket(t *testing.T) {
	const redirect, verifier, challenge = "https://app.example/back", "abc", "ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0"
	keeper, ctx, issuer := connect(t, &fake{}, owner).Grants(), t.Context(), grant.Issuer{Key: "k", Resource: "r"}
	registration := grant.Registration{Name: "app", Redirects: []string{redirect}, Confidential: true}

	require.NoError(t, keeper.Announce(ctx, issuer))
	client := must(keeper.Register(ctx, registration))
	assert.Equal(t, registration, must(keeper.Client(ctx, client.ID, redirect)))
	code := must(keeper.Approve(ctx, issuer, grant.Approval{Client: client.ID, Redirect: redirect, Challenge: challenge, Guess: "k"}))
	tokens := must(keeper.Exchange(ctx, issuer, grant.Exchange{Client: client, Code: code, Verifier: verifier}))
	tokens = must(keeper.Refresh(ctx, issuer, client, tokens.Refresh))
	assert.Contains(t, must(keeper.Verify(ctx, issuer, tokens.Access)), "grant_")
	require.NoError(t, keeper.Revoke(ctx, client, tokens.Refresh))
	_, err := keeper.Verify(ctx, issuer, tokens.Access)
	assert.ErrorIs(t, err, grant.InvalidToken)
}
