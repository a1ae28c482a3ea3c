package mcpauth_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

// Every token, code and client secret starts with this, so a leak is easy to see.
const secretMark = "SECRET"

func newSecret() string { return secretMark + rand.Text() }

// counts is how often the authorization server was asked for each thing.
type counts struct{ registrations, logins, exchanges, refreshes int }

// servers is a strict authorization server and the MCP server that trusts it.
// Refresh tokens rotate, and the reuse of one revokes everything.
type servers struct {
	auth, mcp *httptest.Server
	url       string // the MCP endpoint

	mu           sync.Mutex
	meta         oauthex.AuthServerMeta
	metaPath     string
	resource     string
	needScope    string
	noChallenge  bool
	intercept    map[string]http.HandlerFunc // by grant type or path
	clients      map[string]string           // id to secret
	codes        map[string]url.Values       // to the authorization request
	access       map[string]url.Values
	refresh      map[string]url.Values
	counts       counts
	unauthorized func() // called before each 401
}

func startServers() *servers {
	s := &servers{
		metaPath:  "/.well-known/oauth-authorization-server",
		needScope: "read",
		intercept: map[string]http.HandlerFunc{},
		clients:   map[string]string{},
		codes:     map[string]url.Values{},
		access:    map[string]url.Values{},
		refresh:   map[string]url.Values{},
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "hello"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, struct{}, error) {
		return nil, struct{}{}, nil
	})
	endpoint := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
	mux := http.NewServeMux()
	mux.HandleFunc("/.well-known/oauth-protected-resource/mcp", func(w http.ResponseWriter, _ *http.Request) {
		s.set(func() {
			reply(w, http.StatusOK, oauthex.ProtectedResourceMetadata{Resource: s.resource, AuthorizationServers: []string{s.meta.Issuer}, ScopesSupported: []string{"read"}})
		})
	})
	guarded := s.guard(endpoint)
	mux.Handle("/mcp", guarded)
	mux.Handle("/mcp/", guarded)

	s.auth, s.mcp = httptest.NewServer(s), httptest.NewServer(mux)
	s.url = s.mcp.URL + "/mcp"
	s.resource = s.url
	s.meta = oauthex.AuthServerMeta{
		Issuer:                                     s.auth.URL,
		AuthorizationEndpoint:                      s.auth.URL + "/authorize",
		TokenEndpoint:                              s.auth.URL + "/token",
		RegistrationEndpoint:                       s.auth.URL + "/register",
		CodeChallengeMethodsSupported:              []string{"S256"},
		TokenEndpointAuthMethodsSupported:          []string{"none"},
		AuthorizationResponseIssParameterSupported: true,
	}
	return s
}

func (s *servers) Close() {
	s.mcp.Close()
	s.auth.Close()
}

func (s *servers) set(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *servers) seen() (c counts) {
	s.set(func() { c = s.counts })
	return c
}

func (s *servers) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		grant, known := s.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
		scope, unauthorized, silent := s.needScope, s.unauthorized, s.noChallenge
		s.mu.Unlock()

		challenge := fmt.Sprintf(`Bearer resource_metadata="%s/.well-known/oauth-protected-resource/mcp", scope=%q`, s.mcp.URL, scope)
		switch {
		case !known:
			if unauthorized != nil {
				unauthorized()
			}
			if !silent {
				w.Header().Set("WWW-Authenticate", challenge)
			}
			w.WriteHeader(http.StatusUnauthorized)
		case !slices.Contains(strings.Fields(grant.Get("scope")), scope):
			if !silent {
				w.Header().Set("WWW-Authenticate", challenge+`, error="insufficient_scope"`)
			}
			w.WriteHeader(http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// ServeHTTP is the authorization server. It does not clean paths.
func (s *servers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	route, serve := r.URL.Path, http.NotFound
	if route == "/token" {
		route = r.PostFormValue("grant_type")
	}
	switch route {
	case s.metaPath:
		serve = func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, s.meta) }
	case "/register":
		s.counts.registrations++
		serve = s.register
	case "/authorize":
		s.counts.logins++
		serve = s.authorize
	case "authorization_code":
		s.counts.exchanges++
		serve = s.exchange
	case "refresh_token":
		s.counts.refreshes++
		serve = s.rotate
	}
	if instead := s.intercept[route]; instead != nil {
		serve = instead
	}
	serve(w, r)
}

func (s *servers) register(w http.ResponseWriter, r *http.Request) {
	client := &oauthex.ClientRegistrationResponse{ClientID: rand.Text()}
	if json.NewDecoder(r.Body).Decode(&client.ClientRegistrationMetadata) != nil || !slices.Contains(client.GrantTypes, "refresh_token") {
		refuse("invalid_client_metadata")(w, r)
		return
	}
	if client.TokenEndpointAuthMethod != "none" {
		client.ClientSecret = newSecret()
	}
	s.clients[client.ClientID] = client.ClientSecret
	reply(w, http.StatusCreated, client)
}

func (s *servers) authorize(w http.ResponseWriter, r *http.Request) {
	query, code := r.URL.Query(), newSecret()
	if query.Get("code_challenge_method") != "S256" || query.Get("resource") != s.resource {
		refuse("invalid_request")(w, r)
		return
	}
	s.codes[code] = query
	result := url.Values{"code": {code}, "state": {query.Get("state")}, "iss": {s.meta.Issuer}}
	http.Redirect(w, r, query.Get("redirect_uri")+"?"+result.Encode(), http.StatusFound)
}

func (s *servers) exchange(w http.ResponseWriter, r *http.Request) {
	grant := s.codes[r.PostFormValue("code")]
	delete(s.codes, r.PostFormValue("code"))
	if oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) != grant.Get("code_challenge") ||
		r.PostFormValue("redirect_uri") != grant.Get("redirect_uri") {
		grant = nil
	}
	s.issue(w, r, grant)
}

func (s *servers) rotate(w http.ResponseWriter, r *http.Request) {
	grant, known := s.refresh[r.PostFormValue("refresh_token")]
	delete(s.refresh, r.PostFormValue("refresh_token"))
	if !known {
		s.revoke()
	}
	s.issue(w, r, grant)
}

func (s *servers) revoke() {
	clear(s.access)
	clear(s.refresh)
}

func (s *servers) issue(w http.ResponseWriter, r *http.Request, grant url.Values) {
	id, secret, _ := r.BasicAuth()
	if !slices.Contains(s.meta.TokenEndpointAuthMethodsSupported, "client_secret_basic") {
		id, secret = r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	}
	switch want, known := s.clients[id]; {
	case !known || secret != want:
		refuse("invalid_client")(w, r)
	case grant.Get("client_id") != id:
		refuse("invalid_grant")(w, r)
	case r.PostFormValue("resource") != grant.Get("resource"):
		refuse("invalid_target")(w, r)
	default:
		access, refresh := newSecret(), newSecret()
		s.access[access], s.refresh[refresh] = grant, grant
		reply(w, http.StatusOK, oauth2.Token{AccessToken: access, RefreshToken: refresh, TokenType: "Bearer", ExpiresIn: 3600})
	}
}

// refuse quotes the request, as careless servers do.
func refuse(code string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		reply(w, http.StatusBadRequest, map[string]string{"error": code, "error_description": r.PostForm.Encode()})
	}
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// approve plays a user who agrees at once.
func approve(ctx context.Context, authorizationURL string) (url.Values, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, authorizationURL, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	redirect, err := resp.Location()
	if err != nil {
		return nil, err
	}
	return redirect.Query(), nil
}
