package sdk

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxErrorBody = 64 << 10

// HTTPError is an answer whose status is not 2xx.
type HTTPError struct {
	Status  int
	Refusal *Refusal // in the body, or nil
	OAuth   error    // why the OAuth handler got no token, or nil
}

func (e *HTTPError) Error() string { return fmt.Sprintf("HTTP %d", e.Status) }

// Unwrap returns the refusal or the failure of OAuth.
func (e *HTTPError) Unwrap() error {
	if e.Refusal != nil {
		return e.Refusal
	}
	return e.OAuth
}

// Denied reports whether the server did not accept the credentials.
func (e *HTTPError) Denied() bool {
	return e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden
}

type postKey struct{}

// posting is what the round tripper knows of the message in a POST.
type posting struct {
	*Trace
	id         jsonrpc.ID
	authorizes bool // the OAuth handler has the latest answer
}

// post writes a message to Streamable HTTP.
func (w *wire) post(ctx context.Context, message jsonrpc.Message, trace *Trace) error {
	if trace.denied != nil {
		return trace.denied // or the fallback to initialize would hide why the login failed
	}
	p := &posting{Trace: trace}
	if request, ok := message.(*jsonrpc.Request); ok {
		p.id = request.ID
	}
	err := w.Connection.Write(context.WithValue(ctx, postKey{}, p), message)
	if err != nil && p.authorizes {
		trace.denied = &HTTPError{Status: trace.challenge, OAuth: err}
		return trace.denied
	}
	return err
}

// roundTripper adds the headers that the SDK leaves out. It turns a bad status into an error,
// because the SDK would end the session, and with it every other call in progress.
type roundTripper struct {
	next  http.RoundTripper
	wire  *wire
	token string
	oauth bool
}

func withRoundTripper(transport mcp.StreamableClientTransport, w *wire, token string) mcp.Transport {
	client := *cmp.Or(transport.HTTPClient, http.DefaultClient)
	client.Transport = roundTripper{cmp.Or(client.Transport, http.DefaultTransport), w, token, transport.OAuthHandler != nil}
	transport.HTTPClient = &client
	return &transport
}

func (t roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if t.token != "" {
		request.Header.Set("Authorization", "Bearer "+t.token)
	}
	if revision := t.wire.revision.Load(); revision != nil && request.Header.Get("Mcp-Protocol-Version") == "" {
		request.Header.Set("Mcp-Protocol-Version", *revision)
	}
	p, ok := request.Context().Value(postKey{}).(*posting)
	if !ok || request.Method != http.MethodPost { // the end of a session, or the resumption of a stream
		p = &posting{Trace: &Trace{}}
	}
	if p.Name != "" {
		request.Header.Set("Mcp-Name", headerText(p.Name))
	}

	p.authorizes = false
	response, err := t.next.RoundTrip(request)
	if err != nil {
		failure, ok := errors.AsType[*net.OpError](err)
		p.reached.Store(!ok || failure.Op != "dial")
		if request.Context().Err() == nil {
			t.wire.stale.Store(true)
		}
		return nil, err
	}
	p.reached.Store(response.StatusCode/100 == 2)
	failure := &HTTPError{Status: response.StatusCode}
	switch {
	case response.StatusCode == http.StatusOK && p.Bulk:
		return p.divertBulk(response)
	case response.StatusCode/100 == 2, staysHome(request, response):
		return response, nil
	case response.StatusCode/100 != 3 && request.Method != http.MethodPost:
		return response, nil
	case failure.Denied() && t.oauth && p.challenge == 0:
		p.challenge, p.authorizes = response.StatusCode, true
		return response, nil
	}
	defer response.Body.Close()
	t.judge(failure, request, response.Body, p)
	return nil, failure
}

// judge finds out what a bad status means for the call and for the session.
func (t roundTripper) judge(failure *HTTPError, request *http.Request, body io.Reader, p *posting) {
	sent, id := readError(body)
	answered := sent != nil && id.IsValid() && id == p.id
	if answered || sent != nil && failure.Status/100 == 4 { // under 5xx, anybody on the way may have written it
		if token := strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "); token != "" {
			sent.Message = strings.ReplaceAll(sent.Message, token, "[token]")
		}
		failure.Refusal = &Refusal{sent}
	}
	inSession := request.Header.Get("Mcp-Session-Id") != ""
	switch {
	case failure.Denied(), failure.Status == http.StatusTooManyRequests:
	case answered && sent.Code == mcp.CodeUnsupportedProtocolVersion,
		// Servers say in both ways that they have forgotten a session.
		inSession && !answered && (failure.Status == http.StatusNotFound || failure.Status == http.StatusBadRequest):
		t.wire.stale.Store(true)
	case answered:
		p.reached.Store(true)
	default:
		p.reached.Store(true)
		t.wire.stale.Store(true)
	}
}

// readError returns the JSON-RPC error in a body, or nil. Unlike the SDK, it takes a null id.
func readError(body io.Reader) (*jsonrpc.Error, jsonrpc.ID) {
	var response struct {
		Version string         `json:"jsonrpc"`
		ID      any            `json:"id"`
		Error   *jsonrpc.Error `json:"error"`
	}
	if json.NewDecoder(io.LimitReader(body, maxErrorBody)).Decode(&response) != nil || response.Version != "2.0" {
		return nil, jsonrpc.ID{}
	}
	id, _ := jsonrpc.MakeID(response.ID) // one of another type is none
	return response.Error, id
}

// staysHome reports whether a response redirects the same request within its origin. No other
// redirect is followed, since requests hold tokens and signing secrets.
func staysHome(request *http.Request, response *http.Response) bool {
	if response.StatusCode != http.StatusTemporaryRedirect && response.StatusCode != http.StatusPermanentRedirect {
		return false
	}
	location := response.Header.Get("Location")
	to, err := request.URL.Parse(location)
	return location != "" && err == nil && to.Scheme == request.URL.Scheme && to.Host == request.URL.Host
}

// headerText puts into base64 what a header cannot carry as it is.
func headerText(text string) string {
	unfit := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	if unfit || strings.TrimSpace(text) != text || strings.HasPrefix(text, "=?base64?") {
		return "=?base64?" + base64.StdEncoding.EncodeToString([]byte(text)) + "?="
	}
	return text
}
