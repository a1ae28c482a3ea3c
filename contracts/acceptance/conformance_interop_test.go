//go:build interop

package acceptance

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

// excused are the checks of applicable scenarios that docs/hosts.md names as not passing.
var excused = map[string]string{
	"sep-2575-server-rejects-undeclared-capability":          "Not testable",
	"sep-2575-missing-capability-http-400":                   "Not testable",
	"sep-2575-http-server-no-independent-requests-on-stream": "Not testable",
	"sep-2575-server-no-log-without-loglevel":                "Not testable",
	"server-sse-multiple-streams-session":                    "",
	"authorization-server-metadata-cimd":                     "does not include",
}

// conformance starts the suite. All that it prints goes to the log of the process.
func (w *world) conformance(args ...string) *launch.Process {
	const suite = "interop/node_modules/@modelcontextprotocol/conformance/dist/index.js"
	return w.spawn(launch.Command(w.home, "sh", nil, append([]string{"-c", `exec node --import ./interop/node20.mjs "$@" >&2`, "sh", suite}, args...)...))
}

// applicable returns the scenarios of a kind and revision that docs/hosts.md says pass. The page must
// account for all others.
func (w *world) applicable(kind, revision string) (scenarios []string) {
	var passing, others []string
	_, table, _ := strings.Cut(string(must(os.ReadFile("../../docs/hosts.md"))(w)), "| Scenarios |")
	for row := range strings.Lines(table) {
		for _, name := range regexp.MustCompile("`(.+?)`").FindAllStringSubmatch(row, -1) {
			if strings.Contains(row, "| Pass") {
				passing = append(passing, name[1])
			} else {
				others = append(others, name[1])
			}
		}
	}
	list := w.conformance("list", "--"+kind)
	require.Zero(w, list.Exit(w.ctx))
	for _, listed := range regexp.MustCompile(`(?m)^  - (\S+) \[(.*)\]`).FindAllStringSubmatch(list.Log(), -1) {
		name, revisions := listed[1], listed[2]
		if !slices.Contains(passing, name) {
			covers := func(pattern string) bool { return must(path.Match(pattern, name))(w) }
			assert.True(w, slices.ContainsFunc(others, covers), "docs/hosts.md does not account for %s", name)
		} else if strings.Contains(revisions, revision) {
			scenarios = append(scenarios, name)
		}
	}
	require.NotEmpty(w, scenarios)
	return scenarios
}

// passed reads the checks that the suite saved for a scenario. Its exit code would not tell a check
// that failed from one that it could not make.
func (w *world) passed(results, scenario string) {
	files := must(filepath.Glob(filepath.Join(results, "*"+scenario+"-20*", "checks.json")))(w)
	require.Len(w, files, 1, scenario)
	counted := 0
	for _, check := range decode[[]struct{ ID, Status, ErrorMessage string }](w, must(os.ReadFile(files[0]))(w)) {
		if reason, ok := excused[check.ID]; ok && strings.Contains(check.ErrorMessage, reason) || check.Status == "SUCCESS" {
			counted++
			continue
		}
		assert.Contains(w, []string{"INFO", "SKIPPED"}, check.Status, "%s: %s: %s", scenario, check.ID, check.ErrorMessage)
	}
	assert.NotZero(w, counted, "%s checked nothing", scenario)
}

// forward makes proxy pass requests on to the server with their own Host. It adds the bearer token,
// which the suite cannot send, to those for the MCP endpoint.
func (w *world) forward(proxy *httptest.Server) {
	server := must(url.Parse(w.url))(w)
	proxy.Config.Handler = &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = server.Scheme, server.Host
		if r.In.URL.Path == server.Path {
			r.Out.Header.Set("Authorization", "Bearer "+bearer)
		}
	}}
	proxy.Start()
	w.Cleanup(proxy.Close)
}

func TestInteropTheServerConforms(t *testing.T) {
	t.Parallel()
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			w, proxy, results := running(t), httptest.NewUnstartedServer(nil), t.TempDir()
			w.forward(proxy)
			// One run of all takes less time than starting the suite for each scenario that applies.
			w.conformance("server", "--url", proxy.URL+"/mcp", "--suite", "all", "--spec-version", revision, "-o", results).Exit(w.ctx)
			for _, scenario := range w.applicable("server", revision) {
				w.passed(results, scenario)
			}
		})
	}
}

func TestInteropTheAuthorizationServerConforms(t *testing.T) {
	w, proxy, results := newWorld(t), httptest.NewUnstartedServer(nil), t.TempDir()
	issuer := "http://" + proxy.Listener.Addr().String()
	w.startServer("MCP_PUBLIC_URL=" + issuer)
	w.startWorker()
	w.forward(proxy)
	fetch := func(method, address, contentType, body string, want int) []byte {
		request := must(http.NewRequestWithContext(w.ctx, method, address, strings.NewReader(body)))(t)
		request.Header.Set("Content-Type", contentType)
		status, answer := w.do(request)
		require.Equal(t, want, status, "%s", answer)
		return answer
	}
	registered := decode[struct {
		ID string `json:"client_id"`
	}](w, fetch(http.MethodPost, issuer+"/register", "application/json", `{"redirect_uris":["http://127.0.0.1/callback"]}`, http.StatusCreated))

	// The suite cannot pick a port for its callback, and holds the redirect to the one it is given.
	const revision = "2026-07-28"
	scenarios := w.applicable("authorization", revision)
	probe := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	_, port, _ := net.SplitHostPort(probe.Addr().String())
	require.NoError(t, probe.Close())
	suite := w.conformance("authorization", "--url", issuer, "--client-id="+registered.ID, "--resource", issuer+"/mcp",
		"--port", port, "--spec-version", revision, "-o", results)

	// It opens no browser, but prints the address for one.
	must(suite.Await(w.ctx, "Callback server started"))(t)
	page := fetch(http.MethodGet, must(suite.Await(w.ctx, issuer+"/authorize?"))(t), "", "", http.StatusOK)
	hidden := regexp.MustCompile(`name="request" value="(.+?)"`).FindSubmatch(page)
	require.NotNil(t, hidden, "%s", page)
	form := url.Values{"request": {string(hidden[1])}, "password": {bearer}, "approve": {"yes"}}
	fetch(http.MethodPost, issuer+"/authorize", "application/x-www-form-urlencoded", form.Encode(), http.StatusOK)

	require.Zero(t, suite.Exit(w.ctx))
	for _, scenario := range scenarios {
		w.passed(results, scenario)
	}
}
