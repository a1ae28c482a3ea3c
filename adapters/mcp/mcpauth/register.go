package mcpauth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

// client returns the client to log in as, and registers one if none fits.
// Its AuthStyle is always set: left to guess, x/oauth2 repeats a refused request.
func (h *Handler) client(ctx context.Context, server *oauthex.AuthServerMeta) (Registration, error) {
	if given := h.config.Client; given != nil {
		if given.Issuer != "" && strings.TrimSuffix(given.Issuer, "/") != strings.TrimSuffix(server.Issuer, "/") {
			return Registration{}, fmt.Errorf("%w: the client is registered with %q, but the server uses %q", ErrIssuer, given.Issuer, server.Issuer)
		}
		client := h.preregistered(server.Issuer)
		client.AuthStyle = authStyle(client.ClientSecret, server.TokenEndpointAuthMethodsSupported...)
		return client, nil
	}

	var client Registration
	err := h.update(ctx, func(ctx context.Context, record *Record) (err error) {
		client = record.Registration
		expired := !client.SecretExpiry.IsZero() && time.Now().After(client.SecretExpiry)
		if expired || client.Issuer != server.Issuer || client.RedirectURL != h.config.RedirectURL {
			client, err = h.register(ctx, server)
			record.Registration = client
		}
		return err
	})
	return client, err
}

// preregistered comes from the Config each time, so its secret is never stored.
func (h *Handler) preregistered(issuer string) Registration {
	client := Registration{Issuer: issuer, ClientID: h.config.Client.ClientID}
	if secret := h.config.Client.ClientSecretAuth; secret != nil {
		client.ClientSecret = secret.ClientSecret
	}
	return client
}

func (h *Handler) register(ctx context.Context, server *oauthex.AuthServerMeta) (Registration, error) {
	if server.RegistrationEndpoint == "" {
		return Registration{}, fmt.Errorf("%w: %q registers no clients; set Config.Client", ErrRegistration, server.Issuer)
	}
	request := &oauthex.ClientRegistrationMetadata{
		ClientName:      h.config.ClientName,
		RedirectURIs:    []string{h.config.RedirectURL},
		GrantTypes:      []string{"authorization_code", "refresh_token"},
		ResponseTypes:   []string{"code"},
		ApplicationType: "native",
	}
	if redirect, err := url.Parse(h.config.RedirectURL); err == nil && redirect.Scheme == "https" && !isLoopback(redirect) {
		request.ApplicationType = "web"
	}
	for _, method := range []string{"none", "client_secret_basic", "client_secret_post"} {
		if slices.Contains(server.TokenEndpointAuthMethodsSupported, method) {
			request.TokenEndpointAuthMethod = method
			break
		}
	}

	answer, err := oauthex.RegisterClient(ctx, server.RegistrationEndpoint, request, h.poster)
	if err != nil {
		return Registration{}, fmt.Errorf("%w: %w", ErrRegistration, registrationCause(err))
	}
	return Registration{
		Issuer:       server.Issuer,
		ClientID:     answer.ClientID,
		ClientSecret: answer.ClientSecret,
		SecretExpiry: answer.ClientSecretExpiresAt,
		AuthStyle:    authStyle(answer.ClientSecret, answer.TokenEndpointAuthMethod),
		RedirectURL:  h.config.RedirectURL,
	}, nil
}

func registrationCause(err error) error {
	if refusal, ok := errors.AsType[*oauthex.ClientRegistrationError](err); ok {
		return refused(refusal.ErrorCode, 0)
	}
	if network, ok := errors.AsType[*url.Error](err); ok {
		return network
	}
	// After a colon the SDK quotes the body, which may hold the new secret.
	cause, _, _ := strings.Cut(err.Error(), ":")
	return errors.New(cause)
}

func authStyle(secret string, methods ...string) oauth2.AuthStyle {
	if secret == "" || slices.Contains(methods, "client_secret_post") || slices.Equal(methods, []string{"none"}) {
		return oauth2.AuthStyleInParams
	}
	return oauth2.AuthStyleInHeader
}
