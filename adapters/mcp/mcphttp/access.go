package mcphttp

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
)

// checkHost stops a web page that has pointed its own name at this machine.
func (c Config) checkHost(next http.Handler) http.Handler {
	if c.AnyHost {
		return next
	}
	admitted := []string{"localhost"}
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
	protection.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		c.refuse(w, http.StatusForbidden, "cross-origin requests from browsers are not allowed")
	}))
	return protection.Handler(next)
}

func (c Config) checkToken(next http.Handler) http.Handler {
	if c.Token == "" {
		return next
	}
	// Hashes have one length, so the comparison does not give away the token's.
	want := sha256.Sum256([]byte(c.Token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(strings.TrimLeft(token, " ")))
		switch {
		case !strings.EqualFold(scheme, "Bearer"):
			w.Header().Set("WWW-Authenticate", "Bearer")
			c.refuse(w, http.StatusUnauthorized, "the Authorization header must hold a bearer token")
		case subtle.ConstantTimeCompare(got[:], want[:]) != 1:
			w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
			c.refuse(w, http.StatusUnauthorized, "the bearer token is wrong")
		default:
			next.ServeHTTP(w, r)
		}
	})
}
