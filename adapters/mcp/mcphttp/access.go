package mcphttp

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/earshot-mcp/earshot/core/grant"
)

const invalidToken = `error="invalid_token"`

// OAuth is an authorization server that shares the endpoint's public origin.
type OAuth interface {
	// Origin is where clients reach both, such as https://mcp.example.com.
	Origin() string
	// Routes serves its own paths, and leaves the others to next.
	Routes(next http.Handler) http.Handler
	// MetadataURL is the absolute URL of the protected-resource metadata.
	MetadataURL() string
	// Verify returns the id of the grant behind an access token, or [grant.InvalidToken]. After any
	// other error the client is told to try again.
	Verify(ctx context.Context, token string) (grantID string, err error)
}

type grantKey struct{}

// Grant returns the id of the OAuth grant that admitted a request, or "". It fits mcpevents.Config.
func Grant(ctx context.Context) string {
	id, _ := ctx.Value(grantKey{}).(string)
	return id
}

// checkHost stops a web page that has pointed its own name at this machine.
func (c Config) checkHost(next http.Handler) http.Handler {
	if c.AnyHost {
		return next
	}
	admitted := []string{"localhost"}
	if c.OAuth != nil {
		_, host, _ := strings.Cut(c.OAuth.Origin(), "://")
		admitted = append(admitted, hostname(host))
	}
	for _, host := range c.Hosts {
		admitted = append(admitted, hostname(host))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name := hostname(r.Host); !slices.Contains(admitted, name) && !net.ParseIP(name).IsLoopback() {
			c.refuse(w, http.StatusForbidden, fmt.Sprintf("Host %.255q is neither loopback nor one of the allowed hosts", name))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func hostname(host string) string {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.ToLower(strings.Trim(host, "[]"))
}

func (c Config) checkOrigin(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	if c.OAuth != nil {
		// A proxy may have rewritten the Host with which Origin is compared.
		_ = protection.AddTrustedOrigin(c.OAuth.Origin()) // fails only for what is no origin
	}
	protection.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		c.refuse(w, http.StatusForbidden, "cross-origin requests from browsers are not allowed")
	}))
	return protection.Handler(next)
}

// serveOAuth comes before checkOrigin, as some endpoints of OAuth are meant for other sites.
func (c Config) serveOAuth(next http.Handler) http.Handler {
	if c.OAuth == nil {
		return next
	}
	return c.OAuth.Routes(next)
}

func (c Config) checkToken(next http.Handler) http.Handler {
	if c.Token == "" && c.OAuth == nil {
		return next
	}
	// Hashes have one length, so the comparison does not give away the token's.
	want := sha256.Sum256([]byte(c.Token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token := credentials(r)
		switch got := sha256.Sum256([]byte(token)); {
		case !strings.EqualFold(scheme, "Bearer"):
			c.challenge(w, "the Authorization header must hold a bearer token")
		case token != "" && subtle.ConstantTimeCompare(got[:], want[:]) == 1:
			next.ServeHTTP(w, r)
		case c.OAuth == nil:
			c.challenge(w, "the bearer token is wrong", invalidToken)
		default:
			c.checkGrant(w, r, token, next)
		}
	})
}

func credentials(r *http.Request) (scheme, token string) {
	scheme, token, _ = strings.Cut(r.Header.Get("Authorization"), " ")
	return scheme, strings.TrimLeft(token, " ")
}

// recheckGrant follows checkBody, or a client could send its headers, wait until its grant has
// ended, and only then say what it wants.
func (c Config) recheckGrant(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if Grant(r.Context()) == "" {
			next.ServeHTTP(w, r)
			return
		}
		_, token := credentials(r)
		c.checkGrant(w, r, token, next)
	})
}

func (c Config) checkGrant(w http.ResponseWriter, r *http.Request, token string, next http.Handler) {
	switch id, err := c.OAuth.Verify(r.Context(), token); {
	case errors.Is(err, grant.InvalidToken):
		c.challenge(w, "the bearer token is wrong, expired or revoked", invalidToken)
	case err != nil: // a 401 would make the client drop a token that may be good
		w.Header().Set("Retry-After", "1")
		c.refuse(w, http.StatusServiceUnavailable, "the token cannot be checked while the worker is not answering; try again in a moment")
	default:
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), grantKey{}, id)))
	}
}

func (c Config) challenge(w http.ResponseWriter, reason string, parameters ...string) {
	if c.OAuth != nil {
		parameters = slices.Insert(parameters, 0, fmt.Sprintf("resource_metadata=%q", c.OAuth.MetadataURL()))
	}
	w.Header().Set("WWW-Authenticate", strings.TrimSpace("Bearer "+strings.Join(parameters, ", ")))
	c.refuse(w, http.StatusUnauthorized, reason)
}
