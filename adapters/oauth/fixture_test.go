package oauth_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/oauth"
	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/document"
	"github.com/earshot-mcp/earshot/core/grant"
	"github.com/earshot-mcp/earshot/core/subscription"
)

const (
	origin            = "https://earshot.example"
	secret            = "the-owner's-secret"
	back              = "https://app.example/back"
	state             = "a b&c=é\r\n+"
	verifier, itsS256 = "abc", "ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0"
)

// failing is a store that can go away, as the worker can.
type failing struct {
	document.Store
	away atomic.Bool
}

var errAway = errors.New("no answer at /private/worker.sock")

func (f *failing) Document(ctx context.Context, name string) ([]byte, error) {
	if f.away.Load() {
		return nil, errAway
	}
	return f.Store.Document(ctx, name)
}

func (f *failing) UpdateDocument(ctx context.Context, name string, update func([]byte) ([]byte, error)) error {
	if f.away.Load() {
		return errAway
	}
	return f.Store.UpdateDocument(ctx, name, update)
}

type noSubscriptions struct{ grant.Subscriptions }

func (noSubscriptions) All(context.Context) ([]subscription.Subscription, error) { return nil, nil }

// site is a server behind a proxy that rewrites Host, with one public client.
type site struct {
	*testing.T
	store     *failing
	authority *grant.Authority
	server    *oauth.Server
	client    *http.Client
	url       string
	clientID  string
}

func newSite(t *testing.T) *site {
	s := &site{T: t, store: &failing{Store: memstore.New()}}
	s.authority = grant.NewAuthority(grant.Config{Store: s.store, Subscriptions: noSubscriptions{}, Clock: clock.System{}, Random: rand.Reader})
	s.start()
	s.clientID = s.register(`{"client_name":"App","redirect_uris":["` + back + `"]}`).ClientID
	return s
}

// start replaces the server with a new one on the same grants.
func (s *site) start() {
	s.server = newServer(s.T, secret, s.authority)
	listening := httptest.NewServer(s.server.Routes(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })))
	s.Cleanup(listening.Close)
	s.client, s.url = listening.Client(), listening.URL
	s.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
}

func newServer(t *testing.T, secret string, keeper grant.Keeper) *oauth.Server {
	parsed, err := oauth.ParseOrigin(origin)
	require.NoError(t, err)
	return oauth.New(oauth.Config{Origin: parsed, Secret: secret, Keeper: keeper})
}

// answer is a response, with the members of any JSON in it.
type answer struct {
	status int
	header http.Header
	text   string

	Error        string
	Description  string `json:"error_description"`
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	Access       string `json:"access_token"`
	Refresh      string `json:"refresh_token"`
}

// send takes headers as names and values in turn.
func (s *site) send(method, path, body string, headers ...string) answer {
	request, err := http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body))
	require.NoError(s, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := s.client.Do(request)
	require.NoError(s, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(s, err)
	a := answer{status: response.StatusCode, header: response.Header, text: string(text)}
	if a.header.Get("Content-Type") == "application/json" {
		require.NoError(s, json.Unmarshal(text, &a))
	}
	return a
}

func (s *site) post(path string, form url.Values, headers ...string) answer {
	return s.send(http.MethodPost, path, form.Encode(), append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
}

func (s *site) register(metadata string) answer {
	return s.send(http.MethodPost, "/register", metadata, "Content-Type", "application/json")
}

// with returns the parameters after changes. A nil value removes one.
func with(parameters, changes url.Values) url.Values {
	parameters = maps.Clone(parameters)
	maps.Copy(parameters, changes)
	return parameters
}

func (s *site) request() url.Values {
	return url.Values{
		"response_type": {"code"}, "client_id": {s.clientID}, "redirect_uri": {back}, "state": {state},
		"code_challenge": {itsS256}, "code_challenge_method": {"S256"}, "resource": {origin + "/mcp"},
	}
}

func (s *site) ask(changes url.Values) answer {
	return s.send(http.MethodGet, "/authorize?"+with(s.request(), changes).Encode(), "")
}

var hiddenField = regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`)

// fill returns the fields of the page's form, with a password.
func (s *site) fill(page answer, password string) url.Values {
	s.Helper()
	field := hiddenField.FindStringSubmatch(page.text)
	require.NotNil(s, field, page.text)
	return url.Values{field[1]: {field[2]}, "password": {password}}
}

// sentBack returns the query of a redirect to the client, which must name issuer and state.
func (s *site) sentBack(a answer) url.Values {
	s.Helper()
	require.Equal(s, http.StatusSeeOther, a.status, a.text)
	target, text, _ := strings.Cut(a.header.Get("Location"), "?")
	query, err := url.ParseQuery(text)
	require.NoError(s, err)
	require.Equal(s, []string{back, origin, state}, []string{target, query.Get("iss"), query.Get("state")})
	return query
}

// exchange returns a token request for a new code.
func (s *site) exchange() url.Values {
	code := s.sentBack(s.post("/authorize", s.fill(s.ask(nil), secret))).Get("code")
	return url.Values{"grant_type": {"authorization_code"}, "client_id": {s.clientID}, "code": {code}, "code_verifier": {verifier}, "redirect_uri": {back}}
}

func (s *site) login() answer { return s.post("/token", s.exchange()) }

func (s *site) refresh(tokens answer) answer {
	return s.post("/token", url.Values{"grant_type": {"refresh_token"}, "client_id": {s.clientID}, "refresh_token": {tokens.Refresh}})
}

func (s *site) verify(tokens answer) error {
	_, err := s.server.Verify(s.Context(), tokens.Access)
	return err
}
