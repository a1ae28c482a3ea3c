package acceptance

import (
	"bufio"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	// The tests reach the server at its own address, as a proxy does. This name is never dialled.
	publicURL   = "MCP_PUBLIC_URL=https://earshot.example"
	otherSecret = "DISCORD_MCP_ACCESS_TOKEN=PRIVATE-another-secret-0123456789abcdef"
	appRedirect = "https://app.example/back"

	pkceVerifier, pkceChallenge = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk", "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM" // RFC 7636
)

// grantee is a client that the owner has approved.
type grantee struct {
	ID      string `json:"client_id"`
	Secret  string `json:"client_secret"`
	Access  string `json:"access_token"`
	Refresh string `json:"refresh_token"`
	code    string
}

func (w *world) serverAt(path string) string { return strings.TrimSuffix(w.url, "/mcp") + path }

func (w *world) posting(address, contentType, body string) *http.Request {
	request := must(http.NewRequestWithContext(w.ctx, http.MethodPost, address, strings.NewReader(body)))(w)
	request.Header.Set("Content-Type", contentType)
	return request
}

func (w *world) registerApp(name, redirect string) *grantee {
	status, body := w.do(w.posting(w.serverAt("/register"), "application/json",
		`{"token_endpoint_auth_method":"client_secret_post","client_name":"`+name+`","redirect_uris":["`+redirect+`"]}`))
	require.Equal(w, http.StatusCreated, status, "%s", body)
	return decode[*grantee](w, body)
}

func (g *grantee) authorizePath(redirect string) string {
	return "/authorize?" + url.Values{
		"response_type": {"code"}, "client_id": {g.ID}, "redirect_uri": {redirect}, "state": {"a b&c"},
		"code_challenge": {pkceChallenge}, "code_challenge_method": {"S256"},
	}.Encode()
}

var consentField = regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`)

// consent plays the owner: it fetches the page, posts its form to action, and returns the redirect's query.
func (w *world) consent(transport http.RoundTripper, page, action string) url.Values {
	shown := must(transport.RoundTrip(must(http.NewRequestWithContext(w.ctx, http.MethodGet, page, nil))(w)))(w)
	defer shown.Body.Close()
	text := string(must(io.ReadAll(shown.Body))(w))
	field := consentField.FindStringSubmatch(text)
	require.NotNil(w, field, text)
	form := url.Values{field[1]: {field[2]}, "password": {bearer}}
	decided := must(transport.RoundTrip(w.posting(action, "application/x-www-form-urlencoded", form.Encode())))(w)
	defer decided.Body.Close()
	return must(decided.Location())(w).Query()
}

// asClient posts a form with the client's credentials. Tokens in the answer replace the client's.
func (w *world) asClient(g *grantee, path string, form url.Values) (status int) {
	form.Set("client_id", g.ID)
	form.Set("client_secret", g.Secret)
	status, body := w.do(w.posting(w.serverAt(path), "application/x-www-form-urlencoded", form.Encode()))
	if tokens := decode[grantee](w, body); tokens.Access != "" {
		g.Access, g.Refresh = tokens.Access, tokens.Refresh
	}
	return status
}

func (w *world) redeem(g *grantee, code string) {
	g.code = code
	require.Equal(w, http.StatusOK, w.asClient(g, "/token", url.Values{"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {pkceVerifier}}))
}

func (w *world) logIn() *grantee {
	g := w.registerApp("App", appRedirect)
	w.redeem(g, w.consent(http.DefaultTransport, w.serverAt(g.authorizePath(appRedirect)), w.serverAt("/authorize")).Get("code"))
	return g
}

func (w *world) refreshTokens(g *grantee) (status int) {
	return w.asClient(g, "/token", url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.Refresh}})
}

func (w *world) revokeTokens(g *grantee) {
	require.Equal(w, http.StatusOK, w.asClient(g, "/revoke", url.Values{"token": {g.Refresh}}))
}

func (w *world) requestWith(token, method string, params object) *http.Request {
	request := w.request(method, params)
	request.Header.Set("Authorization", "Bearer "+token)
	return request
}

func (w *world) statusWith(token string) int {
	status, _ := w.do(w.requestWith(token, "tools/list", object{}))
	return status
}

func (w *world) subscriberWith(token string) *receiver {
	r := w.receiver(dms)
	_, body := w.do(w.requestWith(token, "events/subscribe", r.params(nil)))
	require.Zero(w, decode[answer](w, body).Error)
	return r
}

// streamWith opens a stream of DMs, and returns a function that checks what its next notification holds.
func (w *world) streamWith(token string) (expect func(part string)) {
	response := must(http.DefaultClient.Do(w.requestWith(token, "events/stream", object{"name": dms})))(w)
	w.Cleanup(func() { _ = response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	expect = func(part string) {
		w.Helper()
		for lines.Scan() {
			if line := lines.Text(); strings.HasPrefix(line, "data:") && !strings.Contains(line, "events/heartbeat") {
				require.Contains(w, line, part)
				return
			}
		}
		require.Fail(w, "the stream has ended", "expected %s", part)
	}
	expect("notifications/events/active")
	return expect
}

func TestThePublicURLIsTakenAsTypedAndLeadsClientsToOAuth(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	w.startServer("MCP_PUBLIC_URL=HTTPS://Earshot.Example:443/mcp/")
	request := w.request("tools/list", object{})
	request.Host = "earshot.example"
	request.Header.Del("Authorization")
	response := must(http.DefaultClient.Do(request))(t)
	assert.Equal(t, http.StatusUnauthorized, response.StatusCode)
	assert.Equal(t, `Bearer resource_metadata="https://earshot.example/.well-known/oauth-protected-resource/mcp"`, response.Header.Get("WWW-Authenticate"))

	metadata := func() (int, []byte) {
		return w.do(must(http.NewRequestWithContext(w.ctx, http.MethodGet, w.serverAt("/.well-known/oauth-authorization-server"), nil))(t))
	}
	_, body := metadata()
	assert.Equal(t, "https://earshot.example", decode[object](w, body)["issuer"])
	w.startServer()
	status, _ := metadata()
	assert.Equal(t, http.StatusNotFound, status)

	assert.Contains(t, w.refusal("server", []string{"MCP_PUBLIC_URL=http://earshot.example"}, "serve", "--http"), "MCP_PUBLIC_URL must start with https://")
	assert.Contains(t, w.refusal("server", []string{publicURL, "MCP_EVENTS_OWNER=", "MCP_EVENTS_STATE_DIR="}, "serve", "--http"), "MCP_PUBLIC_URL turns OAuth on")
}

func TestGrantsSurviveRestartsAndAreStoredAndLoggedWithoutTheirSecrets(t *testing.T) {
	w := running(t, publicURL)
	g := w.logIn()
	agent := w.subscriberWith(g.Access)
	secrets := []string{bearer, g.Secret, g.code, g.Access, g.Refresh}

	w.awaitBackfill(1)
	w.kill(w.worker)
	assert.Equal(t, http.StatusServiceUnavailable, w.statusWith(g.Access))
	assert.Equal(t, http.StatusServiceUnavailable, w.refreshTokens(g))
	assert.Equal(t, http.StatusOK, w.statusWith(bearer))
	w.kill(w.server)

	w.startServer()
	w.startWorker()
	must(w.server.Await(w.ctx, "OAuth ready"))(t)
	assert.Equal(t, http.StatusOK, w.statusWith(g.Access))
	require.Equal(t, http.StatusOK, w.refreshTokens(g))
	assert.Equal(t, http.StatusOK, w.statusWith(g.Access))
	agent.expect(w.dm("after the restart"))

	w.stop(w.worker)
	kept := w.stored()
	require.Contains(t, kept, g.ID)
	for _, p := range w.started {
		kept += p.Log()
	}
	for _, secret := range append(secrets, g.Access, g.Refresh) {
		assert.False(t, strings.Contains(kept, secret), secret)
	}
}

func TestSubscriptionsAndStreamsOutliveTheirTokenAndEndWithTheirGrant(t *testing.T) {
	w := running(t, publicURL, "MCP_EVENTS_MAX_RECIPIENTS=3")
	g, other := w.logIn(), w.logIn()
	agent, stream := w.subscriberWith(g.Access), w.streamWith(g.Access)
	bystanders, otherStream := []*receiver{w.subscriberWith(other.Access), w.subscriber(dms)}, w.streamWith(other.Access)

	first := g.Access
	for range 8 {
		require.Equal(t, http.StatusOK, w.refreshTokens(g))
	}
	require.Equal(t, http.StatusUnauthorized, w.statusWith(first))
	before := w.dm("before")
	agent.expect(before)
	stream(before)

	w.revokeTokens(g)
	assert.Equal(t, -32012, agent.expect("terminated").Error.Code)
	stream("notifications/events/terminated")
	assert.Equal(t, http.StatusUnauthorized, w.statusWith(g.Access))
	assert.Equal(t, http.StatusBadRequest, w.refreshTokens(g))

	after := w.dm("after")
	for _, bystander := range bystanders {
		bystander.expect(before, after)
	}
	otherStream(before)
	otherStream(after)
	assert.Empty(t, agent.got)
}

func TestANewAccessSecretEndsEveryGrantForGood(t *testing.T) {
	w := running(t, publicURL)
	g := w.logIn()
	agent, stream := w.subscriberWith(g.Access), w.streamWith(g.Access)
	old := *w

	w.startServer(otherSecret)
	agent.expect("terminated")
	stream("notifications/events/terminated")
	for _, server := range []*world{w, &old} {
		assert.Equal(t, http.StatusUnauthorized, server.statusWith(g.Access))
		assert.Equal(t, http.StatusBadRequest, server.refreshTokens(g))
	}
}

func TestASecretChangedWhileTheWorkerIsAwayEndsTheGrantsWhenItIsBack(t *testing.T) {
	w := running(t, publicURL)
	agent := w.subscriberWith(w.logIn().Access)
	w.outage(func() {
		w.stop(w.server)
		w.startServer(otherSecret)
	})
	agent.expect("terminated")
}

func TestEachStepOfALoginMayMeetAnotherPair(t *testing.T) {
	w := sharedWorld(t)
	w.settings = append(w.settings, publicURL)
	pairs := w.threePairs()
	a, b, c := pairs[0], pairs[1], pairs[2]

	g := a.registerApp("App", appRedirect)
	a.redeem(g, w.consent(http.DefaultTransport, b.serverAt(g.authorizePath(appRedirect)), c.serverAt("/authorize")).Get("code"))
	require.Equal(t, http.StatusOK, b.refreshTokens(g))
	agent, stream := c.subscriberWith(g.Access), b.streamWith(g.Access)
	id := a.dm("question")
	agent.expect(id)
	stream(id)

	c.revokeTokens(g)
	assert.Equal(t, http.StatusUnauthorized, a.statusWith(g.Access))
	agent.expect("terminated")
	stream("notifications/events/terminated")
}

func TestCopyStoreCarriesGrantsAndWhatEndsWithThem(t *testing.T) {
	w, database := onSQLite(t, publicURL)
	g := w.logIn()
	agent := w.subscriberWith(g.Access)
	w.outage(func() {
		w.operate(0, "copy-store", "--to", database)
		w.database = database
		require.NoError(t, os.RemoveAll(w.stateDir))
	})

	assert.Equal(t, http.StatusOK, w.statusWith(g.Access))
	require.Equal(t, http.StatusOK, w.refreshTokens(g))
	assert.NotEmpty(t, w.consent(http.DefaultTransport, w.serverAt(g.authorizePath(appRedirect)), w.serverAt("/authorize")).Get("code"))
	agent.expect(w.dm("after the move"))
	w.revokeTokens(g)
	agent.expect("terminated")
}

func TestDoctorWarnsOfGrantsThatOutliveTheirSecret(t *testing.T) {
	w := running(t, publicURL)
	w.logIn()
	file := w.fileWithMode("server.env", "", 0o600)
	notes := func(settings ...string) string {
		return w.diagnoseBy(w.command("worker", settings, "doctor", "--json", "--server-env-file", file)).text("note")
	}
	const off = "MCP_PUBLIC_URL="
	assert.Regexp(t, "grants: .*another access secret live on.* => .*grants revoke", notes(otherSecret, off))
	assert.NotContains(t, notes("DISCORD_MCP_ACCESS_TOKEN="+bearer, off), "grants:")
	assert.NotContains(t, notes(otherSecret, publicURL), "grants:")

	w.operate(0, "grants", "revoke", printed[[]listedItem](w, "grants", "list")[0].ID)
	assert.NotContains(t, notes(otherSecret, off), "grants:")
}
