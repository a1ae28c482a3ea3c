package mcpclient

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/core/client"
)

// Config says how to reach a server, by one of URL, Command and Transport, and who keeps the
// subscriptions, by Store or Managed. With neither, tools, the catalog and Follow still work.
type Config struct {
	// URL is a Streamable HTTP endpoint. Only a 307 or 308 within its origin is followed.
	URL string
	// Token is a bearer token for URL.
	Token string
	// OAuth gets tokens for URL, in place of Token.
	OAuth auth.OAuthHandler
	// HTTPClient makes the requests to URL. Nil is http.DefaultClient.
	HTTPClient *http.Client

	// Command returns a server to start and to talk to on stdio. It is called again to reconnect.
	Command func() *exec.Cmd
	// Transport is any other way to a server. Its Connect is called again to reconnect.
	Transport mcp.Transport

	// Store keeps direct subscriptions.
	Store client.Store
	// AllowLoopback admits HTTP callbacks whose host is written as 127.0.0.1 or ::1.
	AllowLoopback bool
	// ValidateArguments checks a direct subscription before it is stored; see mcpschema.Arguments.
	ValidateArguments client.Validator

	// Managed leaves subscribing to the application's backend.
	Managed ManagedFactory

	// Implementation is how the client names itself to the server. Nil is Earshot's name.
	Implementation *mcp.Implementation
	// Logger hears of reconnections. Nil discards them.
	Logger *slog.Logger
}

func (c Config) check() error {
	hasURL, hasCommand, hasTransport := c.URL != "", c.Command != nil, c.Transport != nil
	u, err := url.Parse(c.URL) // whose error would quote the URL, which may hold a secret
	var fault string
	switch {
	case c.Store != nil && c.Managed != nil:
		return ErrBothModes
	case !hasURL && !hasCommand && !hasTransport:
		fault = "set one of URL, Command and Transport"
	case hasURL && (hasCommand || hasTransport), hasCommand && hasTransport:
		fault = "set only one of URL, Command and Transport"
	case !hasURL && (c.Token != "" || c.OAuth != nil || c.HTTPClient != nil):
		fault = "Token, OAuth and HTTPClient need a URL"
	case hasURL && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https"):
		fault = "the server's URL must be a valid one that begins with https:// or http://"
	case c.Token != "" && c.OAuth != nil:
		fault = "set Token or OAuth, not both"
	case strings.ContainsFunc(c.Token, unicode.IsControl):
		fault = "the token holds a line break or another control character"
	default:
		return nil
	}
	return fmt.Errorf("%w: %s", ErrConfig, fault)
}

// transport returns the way to the server for one session.
func (c Config) transport() mcp.Transport {
	switch {
	case c.URL != "":
		return &mcp.StreamableClientTransport{Endpoint: c.URL, HTTPClient: c.HTTPClient, OAuthHandler: c.OAuth}
	case c.Command != nil:
		return &mcp.CommandTransport{Command: c.Command()}
	}
	return c.Transport
}
