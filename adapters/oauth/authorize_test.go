package oauth_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/oauth"
	"github.com/earshot-mcp/earshot/core/feature"
)

func TestThePageShowsWhoAsksAndWhereTheBrowserGoes(t *testing.T) {
	s := newSite(t)
	for redirect, place := range map[string]string{
		"https://App.example:8443/x": "app.example:8443",
		"http://127.0.0.1:1/x":       "A program on this device",
		"editor://app.example/x":     "The app that opens editor: links",
	} {
		s.clientID = s.register(fmt.Sprintf(`{"client_name":"<b>A\n\u202e{{.}}","redirect_uris":[%q]}`, redirect)).ClientID
		page := s.ask(url.Values{"redirect_uri": {redirect}})
		assert.Equal(t, http.StatusOK, page.status)
		for _, part := range []string{"<bdi>&lt;b&gt;A \ufffd{{.}}</bdi>", "own claim", ">" + place + "<", ">" + redirect + "<"} {
			assert.Contains(t, page.text, part)
		}
	}
}

func TestThePageListsWhatTheFeaturesThatAreOnAllow(t *testing.T) {
	s := newSite(t)
	parsed, err := oauth.ParseOrigin(origin)
	require.NoError(t, err)
	page := func(on feature.Set) string {
		shown := httptest.NewRecorder()
		oauth.New(oauth.Config{Origin: parsed, Secret: secret, Keeper: s.authority, Features: on}).Routes(http.NotFoundHandler()).
			ServeHTTP(shown, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/authorize?"+s.request().Encode(), nil))
		return shown.Body.String()
	}
	for on, words := range map[feature.Set]string{
		feature.Media: "send files", feature.Followups: "threads", feature.Updates: "progress", feature.Ask: "buttons", feature.Notify: "unasked",
	} {
		assert.Contains(t, page(on), words)
		assert.NotContains(t, page(feature.All()&^on), words)
	}
}

func TestEveryPageRefusesFramesScriptsAndCaches(t *testing.T) {
	s := newSite(t)
	for _, page := range []answer{s.ask(nil), s.ask(url.Values{"client_id": nil}), s.post("/authorize", s.fill(s.ask(nil), "wrong"))} {
		assert.Regexp(t, `^default-src 'none';.* frame-ancestors 'none';`, page.header.Get("Content-Security-Policy"))
		assert.Equal(t, "DENY", page.header.Get("X-Frame-Options"))
		assert.Equal(t, "no-store", page.header.Get("Cache-Control"))
		assert.NotContains(t, page.text, "<script")
	}
}

func TestAnyServerTakesTheFormWithOrWithoutItsButton(t *testing.T) {
	s := newSite(t)
	form := s.fill(s.ask(nil), " \t"+secret+"\r\n")
	s.start()
	assert.NotEmpty(t, s.sentBack(s.post("/authorize", form)).Get("code"))
	assert.NotEmpty(t, s.sentBack(s.post("/authorize?"+s.request().Encode(), with(form, url.Values{"approve": {"yes"}}))).Get("code"))
}

func TestDenyingGivesNoCodeEvenWithTheRightSecret(t *testing.T) {
	s := newSite(t)
	for _, password := range []string{"", secret} {
		query := s.sentBack(s.post("/authorize", with(s.fill(s.ask(nil), password), url.Values{"deny": {"yes"}})))
		assert.Equal(t, "access_denied", query.Get("error"))
		assert.False(t, query.Has("code"))
	}
}

func TestAWrongOrEmptySecretShowsTheFormAgain(t *testing.T) {
	s := newSite(t)
	page := s.post("/authorize", s.fill(s.ask(nil), "mistyped"))
	assert.Equal(t, http.StatusForbidden, page.status)
	assert.Contains(t, page.text, "that is not the access secret")
	assert.NotContains(t, page.text, "mistyped")
	for range 6 { // which are no guesses
		page = s.post("/authorize", s.fill(page, " "))
		assert.Contains(t, page.text, "enter the access secret")
	}
	assert.NotEmpty(t, s.sentBack(s.post("/authorize", s.fill(page, secret))).Get("code"))
}

func TestFiveWrongSecretsPauseApprovalsButNoGrant(t *testing.T) {
	s := newSite(t)
	tokens, page := s.login(), s.ask(nil)
	for range 5 {
		require.Equal(t, http.StatusForbidden, s.post("/authorize", s.fill(page, "wrong")).status)
	}
	slowed := s.post("/authorize", s.fill(page, secret))
	assert.Equal(t, http.StatusTooManyRequests, slowed.status)
	assert.Equal(t, "60", slowed.header.Get("Retry-After"))
	assert.Equal(t, s.fill(page, ""), s.fill(slowed, ""))
	assert.NoError(t, s.verify(s.refresh(tokens)))
}

func TestOnlyOurOwnSiteMayPostTheForm(t *testing.T) {
	s := newSite(t)
	form := s.fill(s.ask(nil), secret)
	for _, headers := range [][]string{
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://app.example"}, {"Origin", "null"}, {"Origin", "http://earshot.example"},
	} {
		refused := s.post("/authorize", form, headers...)
		assert.Equal(t, http.StatusForbidden, refused.status, headers)
		assert.Contains(t, refused.text, "another site")
	}
	for _, headers := range [][]string{{"Sec-Fetch-Site", "same-origin"}, {"Origin", origin}} {
		assert.NotEmpty(t, s.sentBack(s.post("/authorize", form, headers...)).Get("code"), headers)
	}
}

// bothWays makes a request by its URL, and by a form that was altered to hold it.
func (s *site) bothWays(changes url.Values) []answer {
	altered := base64.RawURLEncoding.EncodeToString([]byte(with(s.request(), changes).Encode()))
	return []answer{s.ask(changes), s.post("/authorize", url.Values{"request": {altered}, "password": {secret}})}
}

func TestADoubtfulClientOrRedirectIsNeverRedirectedTo(t *testing.T) {
	s := newSite(t)
	for cause, changes := range map[string]url.Values{
		"client_id is required":    {"client_id": nil},
		"is not registered":        {"client_id": {"unknown"}, "response_type": {"token"}},
		"client_id is repeated":    {"client_id": {s.clientID, s.clientID}},
		"redirect_uri is required": {"redirect_uri": {""}},
		"redirect_uri is not one":  {"redirect_uri": {back + "/"}},
		"redirect_uri is repeated": {"redirect_uri": {back, "https://other.example"}},
		"8192 bytes":               {"state": {strings.Repeat("a", 8192)}},
	} {
		for _, page := range s.bothWays(changes) {
			assert.Equal(t, http.StatusBadRequest, page.status, cause)
			assert.Empty(t, page.header.Get("Location"), cause)
			assert.Contains(t, page.text, cause)
			assert.NotContains(t, page.text, "<form", cause)
		}
	}
	assert.Contains(t, s.send(http.MethodGet, "/authorize?"+s.request().Encode()+"&a=%zz", "").text, "URL-encoded")
	assert.Contains(t, s.post("/authorize", url.Values{"password": {secret}}).text, "hidden field")
}

func TestOtherFaultsGoBackToTheClient(t *testing.T) {
	s := newSite(t)
	for code, cases := range map[string][]url.Values{
		"invalid_request": {
			{"response_type": nil}, {"code_challenge": nil}, {"code_challenge": {"short"}},
			{"code_challenge_method": nil}, {"code_challenge_method": {"plain"}}, {"state": {state, "second"}},
		},
		"unsupported_response_type": {{"response_type": {"token"}}},
		"invalid_target":            {{"resource": {"https://other.example/mcp"}}, {"resource": {origin + "/other"}}, {"resource": {"mcp"}}},
	} {
		for _, changes := range cases {
			for _, a := range s.bothWays(changes) {
				query := s.sentBack(a)
				assert.Equal(t, code, query.Get("error"), changes)
				assert.False(t, query.Has("code"), changes)
			}
		}
	}
}

func TestTheResourceMayBeAbsentOrSpeltAnotherWay(t *testing.T) {
	s := newSite(t)
	for _, resource := range [][]string{nil, {""}, {origin}, {"https://EARSHOT.example:443/mcp/"}} {
		assert.Equal(t, http.StatusOK, s.ask(url.Values{"resource": resource, "scope": {"anything"}}).status, resource)
		assert.NoError(t, s.verify(s.post("/token", with(s.exchange(), url.Values{"resource": resource}))), resource)
	}
}

func TestARedirectKeepsItsQueryAndOnLoopbackTakesAnyPort(t *testing.T) {
	s := newSite(t)
	s.clientID = s.register(`{"redirect_uris":["http://127.0.0.1:1/back?z=%2f&a"]}`).ClientID
	page := s.ask(url.Values{"redirect_uri": {"http://127.0.0.1:2/back?z=%2f&a"}, "state": nil})
	assert.Regexp(t, `^http://127\.0\.0\.1:2/back\?z=%2f&a&code=\w+&iss=[^&]+$`, s.post("/authorize", s.fill(page, secret)).header.Get("Location"))
}
