// Package wiretest speaks raw JSON-RPC for tests, so that they see what a client of any SDK would.
package wiretest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
)

// Stateless is the revision without initialize.
const Stateless = "2026-07-28"

// Revisions are those that the endpoint must serve.
var Revisions = []string{Stateless, "2025-11-25", "2025-06-18", "2025-03-26"}

// Implementation names both ends.
var Implementation = &mcp.Implementation{Name: "test", Version: "1"}

// Client says how requests are written.
type Client struct {
	Revision  string
	Extension string // declared in each request, if set
}

// Answer is a JSON-RPC response, with its HTTP status if it had one.
type Answer struct {
	Status int
	Raw    string
	ID     json.RawMessage `json:"id"`
	Result json.RawMessage `json:"result"`
	Error  *jsonrpc.Error  `json:"error"`
}

// Frame returns a request whose params hold the members, which are JSON without the braces.
func (c Client) Frame(id int, method, members string) string {
	capabilities := `"io.modelcontextprotocol/clientCapabilities":` + c.capabilities()
	var params []string
	if c.Revision == Stateless {
		params = append(params, fmt.Sprintf(`"_meta":{"io.modelcontextprotocol/protocolVersion":%q,%s}`, Stateless, capabilities))
	} else if c.Extension != "" {
		params = append(params, `"_meta":{`+capabilities+`}`)
	}
	if members != "" {
		params = append(params, members)
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`, id, method, strings.Join(params, ","))
}

// Initialize returns the request that opens a session, with the id 0.
func (c Client) Initialize() string {
	return Client{}.Frame(0, "initialize",
		fmt.Sprintf(`"protocolVersion":%q,"capabilities":%s,"clientInfo":{"name":"test","version":"1"}`, c.Revision, c.capabilities()))
}

func (c Client) capabilities() string {
	if c.Extension == "" {
		return "{}"
	}
	return fmt.Sprintf(`{"extensions":{%q:{}}}`, c.Extension)
}

// Call posts a request. Each name becomes an Mcp-Name header.
func (c Client) Call(t *testing.T, url, method, members string, names ...string) Answer {
	t.Helper()
	return c.Post(t, url, method, c.Frame(1, method, members), names...)
}

// Post posts a body as it is.
func (c Client) Post(t *testing.T, url, method, body string, names ...string) Answer {
	t.Helper()
	response := c.Open(t, url, method, body, names...)
	defer response.Body.Close()
	raw, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	answer := Parse(t, string(raw))
	answer.Status = response.StatusCode
	return answer
}

// Open posts a body as it is, and leaves the response unread.
func (c Client) Open(t *testing.T, url, method, body string, names ...string) *http.Response {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {c.Revision}, "Mcp-Method": {method}, "Mcp-Name": names,
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

// Parse reads one response.
func Parse(t *testing.T, raw string) Answer {
	t.Helper()
	answer := Answer{Raw: raw}
	require.NoError(t, json.Unmarshal([]byte(raw), &answer), raw)
	return answer
}

// Result decodes the result of an answer that must be a success.
func Result[R any](t *testing.T, answer Answer) (result R) {
	t.Helper()
	require.Nil(t, answer.Error, answer.Raw)
	require.NoError(t, json.Unmarshal(answer.Result, &result))
	return result
}

// Listen serves a handler on loopback until the test ends, and returns the URL of /mcp.
func Listen(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/mcp"
}

// Validate returns why a document does not fit a schema, or nil.
func Validate(t *testing.T, schema, document json.RawMessage) error {
	t.Helper()
	var parsed jsonschema.Schema
	require.NoError(t, json.Unmarshal(schema, &parsed))
	resolved, err := parsed.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	require.NoError(t, err)
	var instance any
	require.NoError(t, json.Unmarshal(document, &instance))
	return resolved.Validate(instance)
}
