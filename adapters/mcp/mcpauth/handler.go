// Package mcpauth is the client side of OAuth for MCP over HTTP: discovery,
// registration, login and refresh, with tokens in a store that the application
// owns and several clients may share.
//
// It writes no log, and its errors hold no token, code or client secret.
//
// This package is for users of the library.
package mcpauth

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"golang.org/x/oauth2"
)

// Handler authorizes the requests to one MCP server. Any number of
// connections to that server may use it at once.
type Handler struct {
	config Config
	server *url.URL
	getter *http.Client // for metadata
	poster *http.Client // for requests that carry secrets

	turn     lock // held by the one call that answers a challenge; guards the rest
	failure  error
	failedAt time.Time
}

var _ auth.OAuthHandler = (*Handler)(nil)

// New checks config and returns its Handler. It makes no request.
//
// The Handler refreshes an access token that gets a 401 or is within 10 s of expiry. If a refresh gets invalid_grant
// it drops the tokens and logs in again; after a passing failure it returns ErrRefresh and keeps them. It registers
// again after invalid_client, an expired client secret, or a new issuer or RedirectURL. A 403 with
// insufficient_scope starts a login for the old and new scopes together. It adds offline_access when that is offered.
//
// The secret of a preregistered Client is never stored. Set its Issuer to keep it from other authorization servers.
func New(config Config) (*Handler, error) {
	server, err := config.check()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	config.LoginPause = cmp.Or(config.LoginPause, defaultLoginPause)

	getter := *cmp.Or(config.HTTPClient, &http.Client{})
	getter.Timeout = cmp.Or(getter.Timeout, defaultTimeout)
	poster := getter
	// A redirect would carry the code or the refresh token to another address.
	poster.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

	return &Handler{config: config, server: server, getter: &getter, poster: &poster, turn: make(lock, 1)}, nil
}

// TokenSource returns the token for one request, refreshed if it was about to
// expire, or nil if the store has none.
func (h *Handler) TokenSource(ctx context.Context) (oauth2.TokenSource, error) {
	tokens, err := h.current(ctx)
	if err != nil || tokens.Access == "" {
		return nil, err
	}
	return oauth2.StaticTokenSource(tokens.bearer()), nil
}

// Authorize answers a 401 or 403 in the way that troubles the user least: with
// tokens that someone else has stored meanwhile, by a refresh, or by a login.
func (h *Handler) Authorize(ctx context.Context, req *http.Request, resp *http.Response) error {
	resp.Body.Close()
	if req.URL.Scheme != h.server.Scheme || !strings.EqualFold(req.URL.Host, h.server.Host) {
		return fmt.Errorf("%w: ServerURL is on %q, but the request went to %q", ErrConfig, h.server.Host, req.URL.Host)
	}
	asked := challengeOf(resp)
	if resp.StatusCode == http.StatusForbidden && !asked.moreScope {
		return nil // No login helps. The transport retries and reports the server's own answer.
	}

	if err := h.turn.acquire(ctx); err != nil {
		return err
	}
	defer h.turn.release()

	tokens, err := h.current(ctx)
	if err != nil {
		return err
	}
	sent := strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")
	if tokens.Access != "" && tokens.Access != sent && asked.metBy(tokens) {
		return nil
	}
	// Without the pause every waiting call would ask the user again, and so
	// would the initialize request that follows a failed server/discover.
	if h.failure != nil && time.Since(h.failedAt) < h.config.LoginPause {
		return h.failure
	}
	return h.answer(ctx, asked, tokens)
}

func (h *Handler) answer(ctx context.Context, asked challenge, rejected Tokens) error {
	// Discovery comes first, because a server that has moved to another issuer
	// would reject refreshed tokens for ever.
	found, err := h.discover(ctx, asked)
	if err != nil {
		return cmp.Or(ctx.Err(), err) // The SDK flattens a context's error to text.
	}
	if rejected.Issuer != found.server.Issuer || rejected.Resource != found.resource.Resource {
		rejected = Tokens{}
	}
	if rejected.Access != "" && !asked.moreScope {
		fresh, err := h.refresh(ctx, rejected)
		if err != nil || (fresh.Access != "" && !fresh.same(rejected)) {
			return err
		}
	}

	err = h.login(ctx, found, h.scopes(asked, found, rejected))
	if ctx.Err() == nil { // A caller that gave up hands the login on to the next.
		h.failure, h.failedAt = err, time.Now()
	}
	return err
}
