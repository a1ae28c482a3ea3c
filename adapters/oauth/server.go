// Package oauth is an OAuth 2.1 authorization server for an MCP server with one owner. It keeps no
// state: the rules and the grants are a [grant.Keeper]'s.
//
// This package is for users of the library.
package oauth

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/grant"
)

// The endpoints are where clients of MCP 2025-03-26 look if they read no metadata.
const (
	pathResource         = "/mcp"
	pathResourceMetadata = "/.well-known/oauth-protected-resource"
	pathServerMetadata   = "/.well-known/oauth-authorization-server"
	pathRegister         = "/register"
	pathAuthorize        = "/authorize"
	pathToken            = "/token"
	pathRevoke           = "/revoke"
)

const announcePause = 500 * time.Millisecond

// Config is what a Server needs. Features and Logger are optional.
type Config struct {
	Origin Origin
	Secret string // what the owner types to approve a client
	Keeper grant.Keeper
	Logger *slog.Logger
	// Features are those that are on. The consent page lists what they let a client do.
	Features feature.Set
}

// Server protects the endpoint /mcp of its origin.
type Server struct {
	origin   Origin
	issuer   grant.Issuer
	keeper   grant.Keeper
	logger   *slog.Logger
	sites    *http.CrossOriginProtection
	features feature.Set
}

// New returns a Server. It panics without a Keeper.
func New(config Config) *Server {
	if config.Keeper == nil {
		panic("oauth.Config needs Keeper")
	}
	// Behind a proxy that rewrites Host, our own form would look foreign in a browser without Sec-Fetch-Site.
	sites := http.NewCrossOriginProtection()
	_ = sites.AddTrustedOrigin(config.Origin.String()) // ParseOrigin has checked it
	return &Server{
		origin:   config.Origin,
		issuer:   grant.Issuer{Key: grant.KeyOf(config.Secret), Resource: config.Origin.at(pathResource)},
		keeper:   config.Keeper,
		logger:   cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		sites:    sites,
		features: config.Features,
	}
}

// Routes serves the metadata and the endpoints of OAuth, and leaves other paths to next.
func (s *Server) Routes(next http.Handler) http.Handler {
	router := chi.NewRouter()
	router.Group(func(own chi.Router) {
		own.Use(keepPrivate)
		own.Get(pathAuthorize, s.ask)
		own.Post(pathAuthorize, s.decide)
		open := func(method, path string, status int, answer endpoint) {
			own.With(allowAnySite).Method(method, path, s.serveJSON(status, answer))
			own.With(allowAnySite).Options(path, preflight)
		}
		open(http.MethodGet, pathResourceMetadata, http.StatusOK, s.describeResource)
		open(http.MethodGet, pathResourceMetadata+pathResource, http.StatusOK, s.describeResource)
		open(http.MethodGet, pathServerMetadata, http.StatusOK, s.describeServer)
		open(http.MethodPost, pathRegister, http.StatusCreated, s.register)
		open(http.MethodPost, pathToken, http.StatusOK, s.issue)
		open(http.MethodPost, pathRevoke, http.StatusOK, s.revoke)
	})
	router.NotFound(next.ServeHTTP)
	return router
}

// Origin is the configured one, and the issuer's name.
func (s *Server) Origin() string { return s.origin.String() }

// MetadataURL is where a client without a token is sent.
func (s *Server) MetadataURL() string { return s.origin.at(pathResourceMetadata + pathResource) }

// Verify returns the id of the grant behind an access token. Only [grant.InvalidToken] says that
// the token is bad; after any other error that is unknown.
func (s *Server) Verify(ctx context.Context, token string) (grantID string, err error) {
	grantID, err = s.keeper.Verify(ctx, s.issuer, token)
	if err != nil && !errors.Is(err, grant.InvalidToken) {
		s.logFault(ctx, err)
	}
	return grantID, err
}

// Announce tells the keeper which secret is in force, which ends the grants of any other. It tries
// until the keeper has answered or ctx ends.
func (s *Server) Announce(ctx context.Context) {
	for s.keeper.Announce(ctx, s.issuer) != nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(announcePause):
		}
	}
	s.logger.Info("OAuth ready", "resource", s.issuer.Resource)
}

func (s *Server) logFault(ctx context.Context, err error) {
	if ctx.Err() == nil {
		s.logger.Warn("the OAuth grants are out of reach", "error", err)
	}
}
