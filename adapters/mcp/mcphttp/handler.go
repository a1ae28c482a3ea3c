// Package mcphttp serves an MCP server over stateless Streamable HTTP, behind checks of host,
// origin, bearer token and size.
//
// This package is for users of the library.
package mcphttp

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/sdk"
)

// Config says who may call.
type Config struct {
	// Token is the bearer secret. With neither it nor OAuth, nobody is authenticated: listen on
	// loopback only.
	Token string
	// Hosts are the Host names to admit beside localhost and loopback addresses. Letter case and
	// ports do not count.
	Hosts []string
	// AnyHost admits every Host, which leaves the Token as the only defence against DNS rebinding.
	AnyHost bool
	// OAuth, if set, admits its access tokens beside the Token, and the Host of its origin.
	OAuth OAuth
	// Uploads lets a request be 16 MiB and not 1 MiB, for tools that take files. It needs a Token or OAuth.
	Uploads bool
	// Health, if set, serves GET /healthz, which needs no token.
	Health http.Handler
	// Stopping, if set, ends every open events/stream when it ends. http.Server.Shutdown would wait
	// for them.
	Stopping context.Context
	// Logger gets refusals at debug level. Nil discards them.
	Logger *slog.Logger
}

// Handler serves every revision of MCP at /mcp. It bounds the size of requests and how many are served
// at once. The time that a client may take is left to the http.Server: set its ReadTimeout and
// WriteTimeout, neither of which ends a stream.
func Handler(server *mcp.Server, config Config) http.Handler {
	config.Logger = sdk.Logger(config.Logger)
	config.Stopping = cmp.Or(config.Stopping, context.Background())
	endpoint := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless:           true, // the only mode that serves 2026-07-28 beside the older revisions
		JSONResponse:        true,
		MaxRequestBodyBytes: config.limit(),
		// The SDK's check would refuse a public name that a proxy on the same machine passes on.
		DisableLocalhostProtection: true,
		Logger:                     config.Logger,
	})

	router := chi.NewRouter()
	router.Use(config.checkHost, config.serveOAuth, config.checkOrigin)
	router.With(config.checkToken, config.checkBody, config.recheckGrant, sdk.AllowStatus).Handle("/mcp", endpoint)
	if config.Health != nil {
		router.Method(http.MethodGet, "/healthz", config.Health)
		router.Method(http.MethodHead, "/healthz", config.Health)
	}
	router.NotFound(func(w http.ResponseWriter, _ *http.Request) {
		config.refuse(w, http.StatusNotFound, "the MCP endpoint is /mcp")
	})
	return router
}

// refuse answers in plain text.
func (c Config) refuse(w http.ResponseWriter, status int, reason string) {
	c.turnAway(w, status, reason)
	http.Error(w, reason, status)
}

// reject answers with a JSON-RPC error.
func (c Config) reject(w http.ResponseWriter, status int, rejection sdk.Rejection) {
	c.turnAway(w, status, rejection.Error.Message)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(rejection) // fails only if the client has gone
}

// turnAway gives up the connection, or net/http would wait for the rest of the body before it answers.
func (c Config) turnAway(w http.ResponseWriter, status int, reason string) {
	c.Logger.Debug("request refused", "status", status, "reason", reason)
	w.Header().Set("Connection", "close")
}
