package socket

import (
	"context"

	"github.com/go-chi/chi/v5"

	"github.com/earshot-mcp/earshot/core/grant"
)

const (
	routeAnnounce = "/v1/oauth/announce"
	routeRegister = "/v1/oauth/register"
	routeClient   = "/v1/oauth/client"
	routeApprove  = "/v1/oauth/approve"
	routeExchange = "/v1/oauth/exchange"
	routeRefresh  = "/v1/oauth/refresh"
	routeRevoke   = "/v1/oauth/revoke"
	routeVerify   = "/v1/oauth/verify"
)

// grantRequest holds the arguments of any method of [grant.Keeper].
type grantRequest struct {
	Issuer       grant.Issuer       `json:"issuer,omitzero"`
	Registration grant.Registration `json:"registration,omitzero"`
	Approval     grant.Approval     `json:"approval,omitzero"`
	Exchange     grant.Exchange     `json:"exchange,omitzero"`
	Client       grant.Credentials  `json:"client,omitzero"`
	Redirect     string             `json:"redirect,omitempty"`
	Token        string             `json:"token,omitempty"`
}

func (worker Worker) routeGrants(router chi.Router) {
	keeper, logger := worker.Grants, worker.Logger
	router.Post(routeAnnounce, handle(logger, func(ctx context.Context, r grantRequest) (none, error) {
		return none{}, keeper.Announce(ctx, r.Issuer)
	}))
	router.Post(routeRegister, handle(logger, func(ctx context.Context, r grantRequest) (grant.Credentials, error) {
		return keeper.Register(ctx, r.Registration)
	}))
	router.Post(routeClient, handle(logger, func(ctx context.Context, r grantRequest) (grant.Registration, error) {
		return keeper.Client(ctx, r.Client.ID, r.Redirect)
	}))
	router.Post(routeApprove, handle(logger, func(ctx context.Context, r grantRequest) (string, error) {
		return keeper.Approve(ctx, r.Issuer, r.Approval)
	}))
	router.Post(routeExchange, handle(logger, func(ctx context.Context, r grantRequest) (grant.Tokens, error) {
		return keeper.Exchange(ctx, r.Issuer, r.Exchange)
	}))
	router.Post(routeRefresh, handle(logger, func(ctx context.Context, r grantRequest) (grant.Tokens, error) {
		return keeper.Refresh(ctx, r.Issuer, r.Client, r.Token)
	}))
	router.Post(routeRevoke, handle(logger, func(ctx context.Context, r grantRequest) (none, error) {
		return none{}, keeper.Revoke(ctx, r.Client, r.Token)
	}))
	router.Post(routeVerify, handle(logger, func(ctx context.Context, r grantRequest) (string, error) {
		return keeper.Verify(ctx, r.Issuer, r.Token)
	}))
}

// Grants returns the worker's keeper of grants. An absent worker is a *protocol.Error.
func (c *Client) Grants() grant.Keeper { return keeper{c} }

type keeper struct{ client *Client }

func (k keeper) Announce(ctx context.Context, issuer grant.Issuer) error {
	_, err := call[none](ctx, k.client, routeAnnounce, grantRequest{Issuer: issuer})
	return err
}

func (k keeper) Register(ctx context.Context, registration grant.Registration) (grant.Credentials, error) {
	return call[grant.Credentials](ctx, k.client, routeRegister, grantRequest{Registration: registration})
}

func (k keeper) Client(ctx context.Context, id, redirect string) (grant.Registration, error) {
	return call[grant.Registration](ctx, k.client, routeClient, grantRequest{Client: grant.Credentials{ID: id}, Redirect: redirect})
}

func (k keeper) Approve(ctx context.Context, issuer grant.Issuer, approval grant.Approval) (string, error) {
	return call[string](ctx, k.client, routeApprove, grantRequest{Issuer: issuer, Approval: approval})
}

func (k keeper) Exchange(ctx context.Context, issuer grant.Issuer, exchange grant.Exchange) (grant.Tokens, error) {
	return call[grant.Tokens](ctx, k.client, routeExchange, grantRequest{Issuer: issuer, Exchange: exchange})
}

func (k keeper) Refresh(ctx context.Context, issuer grant.Issuer, client grant.Credentials, token string) (grant.Tokens, error) {
	return call[grant.Tokens](ctx, k.client, routeRefresh, grantRequest{Issuer: issuer, Client: client, Token: token})
}

func (k keeper) Revoke(ctx context.Context, client grant.Credentials, token string) error {
	_, err := call[none](ctx, k.client, routeRevoke, grantRequest{Client: client, Token: token})
	return err
}

func (k keeper) Verify(ctx context.Context, issuer grant.Issuer, token string) (string, error) {
	return call[string](ctx, k.client, routeVerify, grantRequest{Issuer: issuer, Token: token})
}
