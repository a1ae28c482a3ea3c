package mcpauth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

// login runs the authorization code flow once and stores its tokens.
func (h *Handler) login(ctx context.Context, found metadata, scopes []string) error {
	client, err := h.client(ctx, found.server)
	if err != nil {
		return err
	}
	flow := oauth2.Config{
		ClientID:     client.ClientID,
		ClientSecret: client.ClientSecret,
		RedirectURL:  h.config.RedirectURL,
		Scopes:       scopes,
		Endpoint: oauth2.Endpoint{
			AuthURL:   found.server.AuthorizationEndpoint,
			TokenURL:  found.server.TokenEndpoint,
			AuthStyle: client.AuthStyle,
		},
	}
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	resource := oauth2.SetAuthURLParam("resource", found.resource.Resource)

	redirect, err := h.config.Login(ctx, flow.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier), resource))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrAuthorization, err)
	}
	code, err := codeOf(redirect, state, found.server)
	if err != nil {
		return err
	}

	// The user has done their part, which a caller that gives up now must not waste.
	ctx = context.WithoutCancel(ctx)
	token, err := flow.Exchange(h.posting(ctx), code, oauth2.VerifierOption(verifier), resource)
	if err != nil {
		return h.exchangeFailed(ctx, client, tokenError(ErrExchange, err))
	}
	return h.update(ctx, func(_ context.Context, record *Record) error {
		if h.config.Client == nil {
			record.Registration = client // Another process may have registered meanwhile.
		}
		record.Tokens = Tokens{
			Scopes:    scopes,
			Issuer:    found.server.Issuer,
			Resource:  found.resource.Resource,
			TokenURL:  found.server.TokenEndpoint,
			ClientID:  client.ClientID,
			AuthStyle: client.AuthStyle,
		}.with(token)
		return nil
	})
}

// codeOf believes nothing in a redirect, not even its error, until the state
// and the issuer show that it answers this login.
func codeOf(redirect url.Values, state string, server *oauthex.AuthServerMeta) (string, error) {
	switch {
	case redirect.Get("state") != state:
		return "", ErrState
	case (redirect.Has("iss") || server.AuthorizationResponseIssParameterSupported) && redirect.Get("iss") != server.Issuer:
		return "", fmt.Errorf("%w: the redirect's iss is missing or is not %q", ErrIssuer, server.Issuer)
	case redirect.Has("error"):
		return "", fmt.Errorf("%w: %w", ErrAuthorization, refused(redirect.Get("error"), 0))
	case redirect.Get("code") == "":
		return "", fmt.Errorf("%w: the redirect has no code", ErrAuthorization)
	}
	return redirect.Get("code"), nil
}

// exchangeFailed drops a registration that the authorization server has
// forgotten, which would otherwise fail every later login.
func (h *Handler) exchangeFailed(ctx context.Context, client Registration, err error) error {
	if !refusedWith(err, invalidClient) {
		return err
	}
	return errors.Join(err, h.update(ctx, func(_ context.Context, record *Record) error {
		if record.Registration.ClientID == client.ClientID {
			record.Registration = Registration{}
		}
		return nil
	}))
}
