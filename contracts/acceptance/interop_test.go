//go:build interop

package acceptance

import (
	"context"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpschema"
	hooks "github.com/earshot-mcp/earshot/adapters/webhook"
	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// node runs a script of the interop folder, where `make interop` installs the published implementations.
func (w *world) node(script string, args ...string) *exec.Cmd {
	return exec.CommandContext(w.ctx, "node", append([]string{filepath.Join("interop", script)}, args...)...)
}

// library is a program that uses the client library.
type library struct {
	*mcpclient.Client
	w        *world
	store    client.Store
	callback string
	got      chan client.Event
}

func (w *world) library() *library {
	l := &library{w: w, store: memstore.NewClient(), got: make(chan client.Event, 16)}
	receiver := httptest.NewServer(hooks.NewHandler(client.Receiver{
		Store: l.store, ValidatePayload: mcpschema.Payload,
		OnEvent: func(_ context.Context, _ client.Subscription, e client.Event) error {
			l.got <- e
			return nil
		},
	}))
	w.Cleanup(receiver.Close)
	l.callback = receiver.URL
	return l
}

func (l *library) connect(config mcpclient.Config) {
	config.Store, config.AllowLoopback, config.ValidateArguments = l.store, true, mcpschema.Arguments
	l.Client = must(mcpclient.Connect(l.w.ctx, config))(l.w)
	l.w.Cleanup(func() { _ = l.Close() })
}

// lifeCycle subscribes, receives, refreshes and unsubscribes. cause makes an event with a text.
func (l *library) lifeCycle(name, arguments string, cause func(text string)) {
	w := l.w
	expect := func(text string) {
		cause(text)
		select {
		case e := <-l.got:
			assert.Equal(w, name, e.Name)
			assert.Equal(w, text, decode[object](w, e.Data)["text"])
			assert.NotEmpty(w, e.Cursor)
		case <-w.ctx.Done():
			require.Fail(w, "no event", text)
		}
	}
	request := client.Request{Name: name, Arguments: []byte(arguments), URL: l.callback, Lifetime: 30 * time.Minute}
	first := must(l.Subscribe(w.ctx, request))(w)
	assert.Equal(w, client.Active, first.Status)
	assert.WithinDuration(w, time.Now().Add(request.Lifetime), first.RefreshBefore, patient)
	expect("before the refresh")

	refreshed := must(l.Refresh(w.ctx, first.ID))(w)
	assert.Equal(w, first.ID, refreshed.ID)
	assert.False(w, refreshed.RefreshBefore.Before(first.RefreshBefore))
	assert.False(w, refreshed.Truncated)
	expect("after the refresh")

	record := must(l.store.Get(w.ctx, first.Key))(w)
	require.NoError(w, l.Unsubscribe(w.ctx, first.ID))
	assert.Empty(w, must(l.store.List(w.ctx))(w))

	// With its record back, the receiver would take an event that the server still sent.
	require.NoError(w, l.store.Set(w.ctx, record))
	cause("for nobody")
	must(l.Subscribe(w.ctx, request))(w)
	expect("for the next subscription")
	assert.Empty(w, l.got)
	assert.NoError(w, l.Unsubscribe(w.ctx, first.ID), "the server's NotFound counts as confirmed")
}

func TestInteropLibraryWithEarshotOverHTTP(t *testing.T) {
	w := running(t)
	l := w.library()
	l.connect(mcpclient.Config{URL: w.url, Token: bearer})
	l.lifeCycle(dms, "", func(text string) { w.dm(text) })
}

func TestInteropLibraryWithEarshotOverStdio(t *testing.T) {
	w := newWorld(t)
	w.startWorker()
	l := w.library()
	l.connect(mcpclient.Config{Command: func() *exec.Cmd { return w.command("server", nil, "serve") }})
	l.lifeCycle(dms, `{"author_id":"`+w.discord.AuthorID+`"}`, func(text string) { w.dm(text) })
}

func (w *world) addComment(c *mcpclient.Client, text string) {
	for _, repo := range []string{"acme/other", "acme/site"} {
		called := must(c.CallTool(w.ctx, &mcp.CallToolParams{Name: "add_comment", Arguments: object{"repo": repo, "text": text}}))(w)
		require.False(w, called.IsError)
	}
}

func (l *library) commentLifeCycle() {
	l.lifeCycle("comment.created", `{"repo":"acme/site"}`, func(text string) { l.w.addComment(l.Client, text) })
}

func TestInteropLibraryWithTheTypeScriptServerOverHTTP(t *testing.T) {
	w := newWorld(t)
	l := w.library()
	l.connect(mcpclient.Config{URL: must(w.spawn(w.node("server.mjs", "http", l.callback)).URL(w.ctx))(t)})
	l.commentLifeCycle()
}

func TestInteropLibraryWithTheTypeScriptServerOverStdio(t *testing.T) {
	w := newWorld(t)
	l := w.library()
	l.connect(mcpclient.Config{Command: func() *exec.Cmd { return w.node("server.mjs", "stdio", l.callback) }})
	l.commentLifeCycle()
}

// followAndResume reads a feed in several runs, each from the cursor at which the one before was left.
func (w *world) followAndResume(c *mcpclient.Client, feed client.Feed, cause func(text string), handle func(client.Event)) {
	run := func(n int, started func()) (texts []any) {
		for update, err := range c.Follow(w.ctx, feed) {
			require.NoError(w, err)
			require.NotContains(w, []client.UpdateKind{client.Skipped, client.Interrupted}, update.Kind, update.Err)
			require.NotEmpty(w, update.Cursor)
			switch feed.Cursor = update.Cursor; update.Kind {
			case client.Started:
				started()
			case client.Received:
				texts = append(texts, decode[object](w, update.Event.Data)["text"])
				handle(update.Event)
			}
			if len(texts) == n {
				break
			}
		}
		return texts
	}
	cause("before the first run")
	run(0, func() {})
	cause("one")
	cause("two")
	run(0, func() {}) // the cursor of a start is not ahead of its replay
	assert.Equal(w, []any{"one", "two"}, run(2, func() {}))
	assert.Equal(w, []any{"three"}, run(1, func() { cause("three") }))
}

// eachFeed runs a test for each mode and transport.
func eachFeed(t *testing.T, test func(w *world, mode string, overHTTP bool)) {
	t.Parallel()
	for _, mode := range []string{protocol.Poll, protocol.Push} {
		t.Run(mode+" over HTTP", func(t *testing.T) { test(newWorld(t), mode, true) })
		t.Run(mode+" over stdio", func(t *testing.T) { test(newWorld(t), mode, false) })
	}
}

func (w *world) storeless(config mcpclient.Config) *mcpclient.Client {
	c := must(mcpclient.Connect(w.ctx, config))(w)
	w.Cleanup(func() { _ = c.Close() })
	return c
}

func TestInteropLibraryFollowsEarshot(t *testing.T) {
	eachFeed(t, func(w *world, mode string, overHTTP bool) {
		w.startWorker()
		config := mcpclient.Config{Command: func() *exec.Cmd { return w.command("server", nil, "serve") }}
		if overHTTP {
			w.startServer()
			config = mcpclient.Config{URL: w.url, Token: bearer}
		}
		c := w.storeless(config)
		w.followAndResume(c, client.Feed{Name: dms, Mode: mode}, func(text string) { w.dm(text) }, func(e client.Event) {
			must(c.CallTool(w.ctx, &mcp.CallToolParams{Name: "events_dm_reply", Arguments: object{"event_id": e.ID, "content": "seen"}}))(w)
		})
		assert.Equal(w, []string{"seen", "seen", "seen"}, w.answers(3))
	})
}

func TestInteropLibraryFollowsTheTypeScriptServer(t *testing.T) {
	eachFeed(t, func(w *world, mode string, overHTTP bool) {
		config := mcpclient.Config{Command: func() *exec.Cmd { return w.node("server.mjs", "stdio") }}
		if overHTTP {
			config = mcpclient.Config{URL: must(w.spawn(w.node("server.mjs", "http")).URL(w.ctx))(w)}
		}
		c := w.storeless(config)
		feed := client.Feed{Name: "comment.created", Arguments: []byte(`{"repo":"acme/site"}`), Mode: mode}
		w.followAndResume(c, feed, func(text string) { w.addComment(c, text) }, func(client.Event) {})
	})
}
