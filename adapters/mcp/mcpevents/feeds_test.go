package mcpevents_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/wiretest"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpevents"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcphttp"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpstdio"
	"github.com/earshot-mcp/earshot/core/protocol"
)

const named = `"name":"message.created"`

var active = protocol.Notice{Kind: protocol.ActiveNotice, Cursor: "c1", HeartbeatMs: 500}

// script is feeds whose stream is a function.
type script func(ctx context.Context, send func(protocol.Notice) error) error

func (s script) Poll(_ context.Context, caller protocol.Caller, params protocol.PollParams) (protocol.PollResult, error) {
	return protocol.PollResult{Cursor: fmt.Sprintf("%s %s %s %v", caller.Grant, params.Name, *params.Cursor, *params.MaxEvents), NextPollMs: 1000}, nil
}

func (s script) Stream(ctx context.Context, _ protocol.Caller, _ protocol.StreamParams, send func(protocol.Notice) error) error {
	return s(ctx, send)
}

func (s script) server(t *testing.T) *mcp.Server {
	server := mcp.NewServer(wiretest.Implementation, nil)
	events := &fixture{fail: func() error { return nil }, catalog: []protocol.Definition{{Name: "message.created", Delivery: []string{protocol.Webhook}}}}
	require.NoError(t, mcpevents.Attach(server, mcpevents.Config{Events: events, Feeds: s, Grant: func(context.Context) string { return "g1" }}))
	return server
}

func (s script) listen(t *testing.T) string {
	return wiretest.Listen(t, mcphttp.Handler(s.server(t), mcphttp.Config{}))
}

// idle says that it is active, and reports its end.
func idle(ended chan<- struct{}) script {
	return func(ctx context.Context, send func(protocol.Notice) error) error {
		_ = send(active)
		<-ctx.Done()
		ended <- struct{}{}
		return ctx.Err()
	}
}

// flood sends until it fails, and reports how many notices went out.
func flood(sent chan<- int) script {
	event := protocol.Notice{Kind: protocol.EventNotice, Event: &protocol.Envelope{Data: json.RawMessage(`"` + strings.Repeat("x", 1<<20) + `"`)}}
	return func(_ context.Context, send func(protocol.Notice) error) error {
		for n := 0; ; n++ {
			if err := send(event); err != nil {
				sent <- n
				return err
			}
		}
	}
}

func openStream(t *testing.T, client wiretest.Client, url string) *http.Response {
	return client.Open(t, url, "events/stream", client.Frame(1, "events/stream", named))
}

func messages(t *testing.T, response *http.Response) (all []string) {
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	for frame := range strings.SplitSeq(strings.TrimSuffix(string(body), "\n\n"), "\n\n") {
		data, ok := strings.CutPrefix(frame, "event: message\ndata: ")
		require.True(t, ok, frame)
		all = append(all, data)
	}
	return all
}

// pipes is a client on stdio.
type pipes struct {
	*testing.T
	in     *io.PipeWriter
	out    *bufio.Reader
	served chan error
}

func (s script) onStdio(t *testing.T) pipes {
	serverIn, in := io.Pipe()
	out, serverOut := io.Pipe()
	t.Cleanup(func() { _ = errors.Join(in.Close(), out.Close()) })
	p, server := pipes{t, in, bufio.NewReader(out), make(chan error, 1)}, s.server(t)
	go func() { p.served <- mcpstdio.Serve(t.Context(), server, serverIn, serverOut) }()
	return p
}

func (p pipes) write(line string) {
	_, err := io.WriteString(p.in, line+"\n")
	require.NoError(p, err)
}

func (p pipes) read() string {
	line, err := p.out.ReadString('\n')
	require.NoError(p, err)
	return line
}

func TestListNamesTheModesThatTheTransportCanCarry(t *testing.T) {
	server := script(nil).server(t)
	plain := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	ours, theirs := wiretest.Listen(t, mcphttp.Handler(server, mcphttp.Config{})), wiretest.Listen(t, plain)

	assert.Contains(t, sep.Call(t, ours, "events/list", "").Raw, `"delivery":["webhook","poll","push"]`)
	assert.Contains(t, sep.Call(t, theirs, "events/list", "").Raw, `"delivery":["webhook","poll"]`)
	assert.EqualValues(t, -32026, sep.Call(t, theirs, "events/stream", named).Error.Code)
}

func TestPollPassesItsParamsAndWritesEveryMember(t *testing.T) {
	answer := older.Call(t, script(nil).listen(t), "events/poll", named+`,"cursor":"c1","maxEvents":5`)
	assert.JSONEq(t, `{"events":[],"cursor":"g1 message.created c1 5","truncated":false,"hasMore":false,"nextPollMs":1000}`, string(answer.Result))
}

func TestABadRequestForAFeedGetsAPlainError(t *testing.T) {
	url := script(func(context.Context, func(protocol.Notice) error) error { return protocol.UnknownEvent() }).listen(t)
	for _, method := range []string{"events/poll", "events/stream"} {
		mistyped := sep.Call(t, url, method, named+`,"cursor":7`)
		assert.EqualValues(t, -32602, mistyped.Error.Code)
		assert.Equal(t, "cursor must be a string", mistyped.Error.Message)
		mismatch := sep.Call(t, url, method, named, "another")
		assert.Equal(t, http.StatusBadRequest, mismatch.Status)
		assert.EqualValues(t, -32020, mismatch.Error.Code)
	}
	assert.EqualValues(t, -32023, sep.Call(t, url, "events/stream", named).Error.Code)
	assert.EqualValues(t, -32011, draft.Call(t, url, "events/stream", named).Error.Code)
}

func TestAStreamInABatchIsRefused(t *testing.T) {
	client := wiretest.Client{Revision: "2025-03-26"}
	body, err := io.ReadAll(client.Open(t, script(nil).listen(t), "", "["+client.Frame(1, "events/stream", named)+"]").Body)
	require.NoError(t, err)
	assert.Contains(t, string(body), `"code":-32014`)
}

func TestEveryNoticeHasItsNotificationOnEveryRevision(t *testing.T) {
	everything := script(func(_ context.Context, send func(protocol.Notice) error) error {
		return errors.Join(
			send(active),
			send(protocol.Notice{Kind: protocol.EventNotice, Event: &protocol.Envelope{EventID: "e", Name: "n", Data: []byte("{\n\"text\":\"a\\n\\nb\"}"), Cursor: "c2"}}),
			send(protocol.Notice{Kind: protocol.HeartbeatNotice, Cursor: "c3"}),
			send(protocol.Notice{Kind: protocol.ErrorNotice, Error: protocol.Unavailable.Errorf("away")}),
			protocol.InvalidParams.Errorf("over"),
		)
	})
	check := func(got []string) {
		require.Len(t, got, 6)
		for i, want := range [][2]string{
			{"active", `"cursor":"c1","truncated":false,"heartbeatMs":500`},
			{"event", `"eventId":"e","name":"n","timestamp":null,"data":{"text":"a\n\nb"},"cursor":"c2"`},
			{"heartbeat", `"cursor":"c3"`},
			{"error", `"error":{"code":-32603,"message":"away"}`},
			{"terminated", `"error":{"code":-32602,"message":"over"}`},
		} {
			const frame = `{"jsonrpc":"2.0","method":"notifications/events/%s","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":1},%s}}`
			assert.JSONEq(t, fmt.Sprintf(frame, want[0], want[1]), got[i])
		}
		assert.Contains(t, string(wiretest.Parse(t, got[5]).Result), `"io.modelcontextprotocol/subscriptionId":1`)
	}

	url := everything.listen(t)
	for _, revision := range wiretest.Revisions {
		response := openStream(t, wiretest.Client{Revision: revision}, url)
		assert.Equal(t, "text/event-stream", response.Header.Get("Content-Type"))
		assert.Equal(t, "no", response.Header.Get("X-Accel-Buffering"))
		check(messages(t, response))
	}
	p := everything.onStdio(t)
	p.write(sep.Frame(1, "events/stream", named))
	check([]string{p.read(), p.read(), p.read(), p.read(), p.read(), p.read()})
}

func TestAFaultInsideAStreamEndsItWithoutItsCause(t *testing.T) {
	for _, fail := range []func() error{func() error { return errors.New("PRIVATE") }, func() error { panic("PRIVATE") }} {
		url := script(func(_ context.Context, send func(protocol.Notice) error) error {
			return errors.Join(send(active), fail())
		}).listen(t)
		last := wiretest.Parse(t, messages(t, openStream(t, sep, url))[1])
		assert.EqualValues(t, -32603, last.Error.Code)
		assert.NotContains(t, last.Raw, "PRIVATE")
	}
}

func TestAStreamEndsWithItsRequestOnEveryRevision(t *testing.T) {
	ended := make(chan struct{})
	url := idle(ended).listen(t)
	for _, revision := range wiretest.Revisions {
		require.NoError(t, openStream(t, wiretest.Client{Revision: revision}, url).Body.Close())
		<-ended
	}
}

func TestStoppingEndsAStreamWithAResult(t *testing.T) {
	stopping, stop := context.WithCancel(t.Context())
	response := openStream(t, sep, wiretest.Listen(t, mcphttp.Handler(idle(make(chan struct{}, 1)).server(t), mcphttp.Config{Stopping: stopping})))
	stop()
	got := messages(t, response)
	assert.Contains(t, got[len(got)-1], `"resultType":"complete"`)
}

func TestAStreamOutlastsTheWriteTimeoutOfItsServer(t *testing.T) {
	handler := mcphttp.Handler(script(func(_ context.Context, send func(protocol.Notice) error) error { return send(active) }).server(t), mcphttp.Config{})
	server := httptest.NewUnstartedServer(handler)
	server.Config.WriteTimeout = time.Nanosecond
	server.Start()
	defer server.Close()
	assert.Len(t, messages(t, openStream(t, sep, server.URL+"/mcp")), 2)
}

func TestAStalledReaderHoldsUpNeitherOtherCallsNorStopping(t *testing.T) {
	stopping, stop := context.WithCancel(t.Context())
	sent := make(chan int)
	url := wiretest.Listen(t, mcphttp.Handler(flood(sent).server(t), mcphttp.Config{Stopping: stopping}))
	openStream(t, sep, url)
	for range 20 {
		assert.Nil(t, sep.Call(t, url, "events/list", "").Error)
	}
	stop()
	assert.Less(t, <-sent, 64, "no more MiB than the kernel buffers")
}

func TestCancellingEndsOneStreamOnStdioWithoutAResponse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ended := make(chan struct{}, 3)
		p := idle(ended).onStdio(t)
		for _, id := range []string{`"first"`, "2"} {
			p.write(strings.Replace(sep.Frame(1, "events/stream", named), `"id":1`, `"id":`+id, 1))
			assert.Contains(t, p.read(), `"io.modelcontextprotocol/subscriptionId":`+id)
		}
		p.write(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}`)
		synctest.Wait()
		assert.Len(t, ended, 1)

		p.write(sep.Frame(2, "events/list", ""))
		assert.Contains(t, p.read(), `"delivery":["webhook","poll","push"]`)
		require.NoError(t, p.in.Close())
		require.NoError(t, <-p.served)
		assert.Len(t, ended, 2)
	})
}

func TestEOFEndsAStreamWhoseReaderHasStalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent := make(chan int, 1)
		p := flood(sent).onStdio(t)
		p.write(sep.Frame(1, "events/stream", named))
		p.read()
		synctest.Wait()
		require.NoError(t, p.in.Close())
		require.NoError(t, <-p.served)
		assert.Equal(t, 1, <-sent)
	})
}

func TestAStreamRequestJustBeforeEOFIsStillRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := script(func(context.Context, func(protocol.Notice) error) error {
			time.Sleep(time.Second)
			return protocol.UnknownEvent()
		}).onStdio(t)
		p.write(sep.Frame(1, "events/stream", named))
		require.NoError(t, p.in.Close())
		assert.EqualValues(t, -32023, wiretest.Parse(t, p.read()).Error.Code)
	})
}
