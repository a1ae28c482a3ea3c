package mcpauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

const (
	defaultLoginPause = 10 * time.Second
	defaultTimeout    = 30 * time.Second
)

// Config describes a client of one MCP server. ServerURL, Store, RedirectURL
// and Login are required.
type Config struct {
	// ServerURL is the MCP endpoint, and the key of its record in the Store.
	ServerURL string
	Store     Store

	// RedirectURL is where the authorization server sends the user back to.
	RedirectURL string
	// Login takes the user to authorizationURL and returns the query of the
	// request that then arrives at RedirectURL, unchecked. It must return when
	// ctx ends. Its error reaches the caller of the MCP request.
	Login func(ctx context.Context, authorizationURL string) (url.Values, error)
	// LoginPause is how long the error of a failed login answers further calls
	// before the user is asked again. Zero means ten seconds.
	LoginPause time.Duration

	// Client is a preregistered client. Without one the Handler registers
	// itself, under ClientName.
	Client     *oauthex.ClientCredentials
	ClientName string
	// Scopes replaces the scopes that the server suggests for a first login.
	Scopes []string

	// HTTPClient makes the OAuth requests. Its Timeout defaults to 30 seconds.
	HTTPClient *http.Client
}

// check returns the parsed ServerURL. It quotes no URL, as one may hold a secret.
func (c Config) check() (*url.URL, error) {
	server, err := url.Parse(c.ServerURL)
	if err != nil || server.Host == "" || (server.Scheme != "https" && (server.Scheme != "http" || !isLoopback(server))) {
		return nil, errors.New("ServerURL must start with https://, or with http:// on a loopback host")
	}
	if server.User != nil || server.Fragment != "" {
		return nil, errors.New("ServerURL must have no credentials and no fragment")
	}
	if redirect, err := url.Parse(c.RedirectURL); err != nil || !redirect.IsAbs() || redirect.Opaque != "" || redirect.Fragment != "" {
		return nil, errors.New("RedirectURL must be an absolute URL with no fragment")
	}
	switch {
	case c.Store == nil:
		return nil, errors.New("no Store is set; new(MemoryStore) keeps tokens until the program ends")
	case c.Login == nil:
		return nil, errors.New("no Login is set")
	case c.LoginPause < 0:
		return nil, errors.New("LoginPause is negative")
	}
	if c.Client != nil {
		if err := c.Client.Validate(); err != nil {
			return nil, fmt.Errorf("in Client: %w", err)
		}
	}
	return server, nil
}

func isLoopback(u *url.URL) bool {
	addr, err := netip.ParseAddr(u.Hostname())
	return strings.EqualFold(u.Hostname(), "localhost") || (err == nil && addr.IsLoopback())
}
