package mcpauth

import (
	"context"
	"fmt"
	"net/url"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// current returns the stored tokens, refreshed if they were about to expire.
func (h *Handler) current(ctx context.Context) (Tokens, error) {
	record, err := h.config.Store.Get(ctx, h.config.ServerURL)
	if err != nil {
		return Tokens{}, fmt.Errorf("%w: %w", ErrStore, err)
	}
	if record.Tokens.Refresh == "" || record.Tokens.bearer().Valid() {
		return record.Tokens, nil
	}
	return h.refresh(ctx, record.Tokens)
}

// refresh replaces stale and returns what the store then holds: new tokens,
// none if the grant is gone, or stale itself if this client cannot refresh it.
//
// The request runs under the record's lock. A client that loses the race thus
// finds the winner's tokens and never sends the spent refresh token, whose
// invalid_grant could arrive before the winner has saved, and whose reuse makes
// many servers revoke the winner's tokens too.
func (h *Handler) refresh(ctx context.Context, stale Tokens) (Tokens, error) {
	var result Tokens
	err := h.update(ctx, func(ctx context.Context, record *Record) (err error) {
		if record.Tokens.same(stale) {
			err = h.spend(ctx, record)
		}
		result = record.Tokens
		return err
	})
	return result, err
}

// spend trades the record's refresh token and writes the outcome into it.
func (h *Handler) spend(ctx context.Context, record *Record) error {
	tokens, client := record.Tokens, record.Registration
	if h.config.Client != nil {
		client = h.preregistered(tokens.Issuer)
	}
	if tokens.Refresh == "" || client.ClientID != tokens.ClientID || client.Issuer != tokens.Issuer {
		return nil
	}
	// oauth2.Config cannot add resource to a refresh; this type takes any grant.
	request := clientcredentials.Config{
		ClientID:     client.ClientID,
		ClientSecret: client.ClientSecret,
		TokenURL:     tokens.TokenURL,
		AuthStyle:    tokens.AuthStyle,
		EndpointParams: url.Values{
			"grant_type":    {"refresh_token"},
			"refresh_token": {tokens.Refresh},
			"resource":      {tokens.Resource},
		},
	}
	token, err := request.Token(h.posting(ctx))
	if err == nil {
		record.Tokens = tokens.with(token)
		return nil
	}
	switch err = tokenError(ErrRefresh, err); {
	case refusedWith(err, invalidGrant):
		record.Tokens = Tokens{}
	case refusedWith(err, invalidClient) && h.config.Client == nil:
		*record = Record{}
	default:
		return err
	}
	return nil
}

func (h *Handler) posting(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, h.poster)
}

func (t Tokens) with(token *oauth2.Token) Tokens {
	t.Access, t.Refresh, t.Expiry = token.AccessToken, token.RefreshToken, token.Expiry
	return t
}

func (t Tokens) same(other Tokens) bool {
	return t.Access == other.Access && t.Refresh == other.Refresh && t.Expiry.Equal(other.Expiry)
}

func (t Tokens) bearer() *oauth2.Token {
	return &oauth2.Token{AccessToken: t.Access, Expiry: t.Expiry}
}
