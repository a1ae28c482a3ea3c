package mcpclient_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/wiretest"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpevents"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcphttp"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpstdio"
	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/protocol"
)

const (
	token = "private-token"
	large = `{"id":9007199254740993}`
	older = "2025-06-18"
)

var comments = client.Request{Name: "comment.created", URL: "https://agent.example/hook", Arguments: []byte(large), Key: "key"}

func TestMain(m *testing.M) {
	if kind := os.Getenv("SERVE_STDIO"); kind != "" {
		server := newServer(&events{})
		if kind == "ticker" {
			server = new(ticker).server()
		}
		if err := mcpstdio.Serve(context.Background(), server, os.Stdin, os.Stdout); err != nil {
			os.Exit(1)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

// command starts this test binary as a server.
func command() *exec.Cmd {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "SERVE_STDIO=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func tickerCommand() *exec.Cmd {
	cmd := command()
	cmd.Env = append(cmd.Env, "SERVE_STDIO=ticker")
	return cmd
}

// events tells the caller what it saw: the dialect as the id, and the arguments as the cursor.
type events struct{ refusal error }

func (*events) List(context.Context, protocol.Caller) ([]protocol.Definition, error) {
	return []protocol.Definition{
		{Name: "comment.created", Description: "A new comment.", Delivery: []string{protocol.Webhook}, InputSchema: []byte(`{"const":` + large + `}`)},
		{Name: "größe.geändert", Description: "A new size.", Delivery: []string{protocol.Webhook}},
	}, nil
}

func (e *events) Subscribe(_ context.Context, caller protocol.Caller, params protocol.SubscribeParams) (protocol.SubscribeResult, error) {
	expiry := protocol.Time{Time: time.Now().Add(time.Hour)}
	return protocol.SubscribeResult{ID: string(caller.Dialect), Cursor: string(params.Arguments), RefreshBefore: expiry, Truncated: true}, e.refusal
}

func (e *events) Unsubscribe(context.Context, protocol.Caller, protocol.UnsubscribeParams) error {
	return e.refusal
}

func newServer(e *events, revisions ...string) *mcp.Server {
	server := mcp.NewServer(wiretest.Implementation, &mcp.ServerOptions{SupportedProtocolVersions: revisions})
	object := json.RawMessage(`{"type":"object"}`)
	server.AddTool(&mcp.Tool{Name: "echo", InputSchema: object}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{StructuredContent: r.Params.Arguments}, nil
	})
	server.AddTool(&mcp.Tool{Name: "exit", InputSchema: object}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		os.Exit(3)
		return nil, nil
	})
	if e != nil {
		if err := mcpevents.Attach(server, mcpevents.Config{Events: e}); err != nil {
			panic(err)
		}
	}
	return server
}

func stateless(server *mcp.Server) http.Handler { return mcphttp.Handler(server, mcphttp.Config{}) }

func stateful(t *testing.T) http.Handler {
	server := newServer(&events{}, older)
	t.Cleanup(func() {
		for session := range server.Sessions() {
			_ = session.Close()
		}
	})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}

// front stands before a server like a proxy: it notes the requests, and answers some itself.
type front struct {
	url string

	mu      sync.Mutex
	back    http.Handler
	headers map[string][]http.Header      // by method
	next    map[string][]http.HandlerFunc // by method; each answers once
}

func newFront(t *testing.T, back http.Handler) *front {
	f := &front{back: back, headers: map[string][]http.Header{}, next: map[string][]http.HandlerFunc{}}
	f.url = wiretest.Listen(t, f)
	return f
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method := peek(r).Method
	f.mu.Lock()
	f.headers[method] = append(f.headers[method], r.Header.Clone())
	handler := f.back
	if queue := f.next[method]; len(queue) > 0 {
		handler, f.next[method] = queue[0], queue[1:]
	}
	f.mu.Unlock()
	handler.ServeHTTP(w, r)
}

func (f *front) answer(method string, handlers ...http.HandlerFunc) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.next[method] = append(f.next[method], handlers...)
}

func (f *front) restart(back http.Handler) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.back = back
}

func (f *front) seen(method string) []http.Header {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.headers[method]
}

func peek(r *http.Request) (head struct {
	ID     json.RawMessage
	Method string
}) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	_ = json.Unmarshal(body, &head)
	return head
}

func page(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(status)
		fmt.Fprint(w, "<h1>private page</h1>")
	}
}

// reply answers with the members, under the request's id unless they have one.
func reply(status int, members string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		body := map[string]json.RawMessage{"jsonrpc": []byte(`"2.0"`), "id": peek(r).ID}
		_ = json.Unmarshal([]byte("{"+members+"}"), &body)
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// stall holds a request until it is released or its client leaves.
func stall(then http.Handler) (handler http.HandlerFunc, arrived, release chan struct{}) {
	arrived, release = make(chan struct{}), make(chan struct{})
	return func(w http.ResponseWriter, r *http.Request) {
		close(arrived)
		select {
		case <-release:
			then.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}, arrived, release
}

func connect(t *testing.T, config mcpclient.Config) *mcpclient.Client {
	t.Helper()
	c, err := mcpclient.Connect(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// start connects a direct client to a server behind a front.
func start(t *testing.T) (*mcpclient.Client, *front) {
	f := newFront(t, stateless(newServer(&events{})))
	return connect(t, mcpclient.Config{URL: f.url + "?key=private", Token: token, Store: memstore.NewClient()}), f
}

func echo(ctx context.Context, c *mcpclient.Client) error {
	_, err := c.CallTool(ctx, &mcp.CallToolParams{Name: "echo"})
	return err
}

func background(call func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return done
}
