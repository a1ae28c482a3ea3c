package grant

import (
	"context"
	"net/url"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/earshot-mcp/earshot/core/document"
	"github.com/earshot-mcp/earshot/core/internal/random"
)

const (
	clientsName            = "OAuth clients"
	registrationsPerMinute = 10
	// maxClients holds for the approved and the unapproved apart, so that strangers displace only strangers.
	maxClients     = 100
	maxName        = 200
	maxRedirects   = 10
	maxRedirectSum = 4096
)

// Registration describes a client.
type Registration struct {
	Name      string   `json:"name"` // its own claim, and any text
	Redirects []string `json:"redirects"`
	// Confidential asks for a client secret.
	Confidential bool `json:"confidential,omitempty"`
}

// Credentials name a client.
type Credentials struct {
	ID     string `json:"id"`
	Secret string `json:"secret,omitempty"`
}

// registry is the document of clients, the one that was longest unused first.
type registry struct {
	Clients []client `json:"clients"`
	Recent  recent   `json:"recent"`
}

type client struct {
	Registration
	ID         string `json:"id"`
	SecretHash string `json:"secret_hash,omitempty"`
	Approved   bool   `json:"approved,omitempty"`
}

// recent is when something happened within the past minute.
type recent []time.Time

func (r *recent) count(now time.Time) int {
	*r = slices.DeleteFunc(*r, func(t time.Time) bool { return now.Sub(t).Abs() >= time.Minute })
	return len(*r)
}

// put adds or renews a client, and makes room among its own kind.
func (r *registry) put(c client) {
	r.Clients = append(slices.DeleteFunc(r.Clients, func(old client) bool { return old.ID == c.ID }), c)
	for i, kept := len(r.Clients)-1, 0; i >= 0; i-- {
		if r.Clients[i].Approved == c.Approved {
			if kept++; kept > maxClients {
				r.Clients = slices.Delete(r.Clients, i, i+1)
			}
		}
	}
}

// Register implements [Keeper].
func (a *Authority) Register(ctx context.Context, registration Registration) (Credentials, error) {
	if err := registration.check(); err != nil {
		return Credentials{}, err
	}
	c := client{Registration: registration, ID: random.Text(a.config.Random)}
	credentials := Credentials{ID: c.ID}
	if c.Confidential {
		credentials.Secret = a.secret()
		c.SecretHash = hash(credentials.Secret)
	}
	err := document.Update(ctx, a.config.Store, clientsName, func(r *registry) error {
		now := a.config.Clock.Now()
		if r.Recent.count(now) >= registrationsPerMinute {
			return SlowDown.Errorf("%d clients have registered within a minute; try again later", registrationsPerMinute)
		}
		r.Recent = append(r.Recent, now)
		r.put(c)
		return nil
	})
	if err != nil {
		return Credentials{}, err
	}
	return credentials, nil
}

// Client implements [Keeper].
func (a *Authority) Client(ctx context.Context, id, redirect string) (Registration, error) {
	c, err := a.clientFor(ctx, id, redirect)
	return c.Registration, err
}

func (a *Authority) clientFor(ctx context.Context, id, redirect string) (client, error) {
	r, err := document.Read[registry](ctx, a.config.Store, clientsName)
	if err != nil {
		return client{}, err
	}
	i := slices.IndexFunc(r.Clients, func(c client) bool { return c.ID == id })
	if i < 0 {
		return client{}, InvalidClient.Errorf("the client is not registered; it must register again")
	}
	if !slices.ContainsFunc(r.Clients[i].Redirects, func(known string) bool { return sameRedirect(known, redirect) }) {
		return client{}, InvalidRedirect.Errorf("redirect_uri is not one that the client has registered")
	}
	return r.Clients[i], nil
}

func (r Registration) check() error {
	size := 0
	for _, redirect := range r.Redirects {
		size += len(redirect)
	}
	switch {
	case utf8.RuneCountInString(r.Name) > maxName:
		return InvalidMetadata.Errorf("client_name may have %d characters", maxName)
	case len(r.Redirects) == 0 || len(r.Redirects) > maxRedirects || size > maxRedirectSum:
		return InvalidRedirect.Errorf("redirect_uris must list 1 to %d URIs, of %d bytes in all", maxRedirects, maxRedirectSum)
	case slices.ContainsFunc(r.Redirects, func(redirect string) bool { return !fitRedirect(redirect) }):
		return InvalidRedirect.Errorf("a redirect URI must be HTTPS, HTTP to loopback, or an app's own scheme, in ASCII and with no credentials or fragment")
	}
	return nil
}

// browserSchemes run or fetch something, and lead to no app.
var browserSchemes = []string{"", "about", "blob", "data", "file", "filesystem", "ftp", "javascript", "vbscript", "view-source", "ws", "wss"}

// fitRedirect admits ASCII only, so that the owner reads the same host as the browser does.
func fitRedirect(text string) bool {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.User != nil || u.Opaque != "":
		return false
	case slices.ContainsFunc([]byte(text+u.Host), func(b byte) bool { return b <= ' ' || b > '~' || b == '#' || b == '\\' }):
		return false
	case u.Scheme == "http":
		return onLoopback(u)
	case u.Scheme == "https":
		return u.Hostname() != ""
	}
	return !slices.Contains(browserSchemes, u.Scheme)
}

func onLoopback(u *url.URL) bool {
	return u.Scheme == "http" && slices.Contains([]string{"127.0.0.1", "::1", "localhost"}, u.Hostname())
}

// sameRedirect compares exactly, but for the port on loopback, which a program learns only when it listens.
func sameRedirect(known, asked string) bool {
	if known == asked || !fitRedirect(asked) {
		return known == asked
	}
	k, _ := url.Parse(known) // both have been checked
	a, _ := url.Parse(asked)
	if !onLoopback(k) || k.Hostname() != a.Hostname() {
		return false
	}
	a.Host = k.Host
	return a.String() == known
}
