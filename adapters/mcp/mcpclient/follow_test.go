package mcpclient_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpevents"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/protocol"
)

const ticks = 1500 // more than a backlog holds

// ticker has a log of numbered events, whose data is the reader's arguments.
type ticker struct {
	events
	left chan struct{} // if set, hears of the end of each stream
}

func (*ticker) List(context.Context, protocol.Caller) ([]protocol.Definition, error) {
	return []protocol.Definition{{Name: "tick", Description: "A number.", Delivery: []string{protocol.Poll, protocol.Push}}}, nil
}

func (*ticker) after(at protocol.Position) (cursor string, rest []protocol.Envelope) {
	from := 0
	if at.Cursor != nil {
		from, _ = strconv.Atoi(*at.Cursor)
	}
	for n := from + 1; n <= ticks; n++ {
		id := strconv.Itoa(n)
		rest = append(rest, protocol.Envelope{EventID: id, Name: at.Name, Timestamp: protocol.Time{Time: time.Now()}, Data: at.Arguments, Cursor: id})
	}
	return strconv.Itoa(from), rest
}

func (k *ticker) Poll(_ context.Context, _ protocol.Caller, params protocol.PollParams) (protocol.PollResult, error) {
	_, rest := k.after(params.Position)
	n := min(len(rest), 400)
	return protocol.PollResult{Events: rest[:n], Cursor: strconv.Itoa(ticks - len(rest) + n), HasMore: n < len(rest)}, nil
}

func (k *ticker) Stream(ctx context.Context, _ protocol.Caller, params protocol.StreamParams, send func(protocol.Notice) error) error {
	cursor, rest := k.after(params.Position)
	err := send(protocol.Notice{Kind: protocol.ActiveNotice, Cursor: cursor, HeartbeatMs: 60_000})
	for _, e := range rest {
		if err == nil && ctx.Err() == nil {
			err = send(protocol.Notice{Kind: protocol.EventNotice, Cursor: e.Cursor, Event: &e})
		}
	}
	if k.refusal != nil {
		return k.refusal
	}
	if <-ctx.Done(); k.left != nil {
		k.left <- struct{}{}
	}
	return ctx.Err()
}

func (k *ticker) server(revisions ...string) *mcp.Server {
	server := newServer(nil, revisions...)
	if err := mcpevents.Attach(server, mcpevents.Config{Events: k, Feeds: k}); err != nil {
		panic(err)
	}
	return server
}

var lastTick = client.Feed{Name: "tick", Cursor: strconv.Itoa(ticks - 1)}

func tickerOnStdio() mcpclient.Config { return mcpclient.Config{Command: tickerCommand} }

func TestTheLoopOfAFeedCallsToolsAndMissesNothing(t *testing.T) {
	for name, config := range map[string]mcpclient.Config{
		"HTTP":              {URL: newFront(t, stateless(new(ticker).server())).url},
		"an older revision": {URL: newFront(t, stateless(new(ticker).server(older))).url},
		"stdio":             tickerOnStdio(),
	} {
		for _, mode := range []string{protocol.Push, protocol.Poll} {
			t.Run(mode+" on "+name, func(t *testing.T) {
				c, n := connect(t, config), 0
				for update, err := range c.Follow(t.Context(), client.Feed{Name: "tick", Arguments: []byte(large), Mode: mode}) {
					require.NoError(t, errors.Join(err, update.Err))
					if n%100 == 0 {
						require.NoError(t, echo(t.Context(), c))
					}
					if update.Kind != client.Received {
						continue
					}
					n++
					require.Equal(t, strconv.Itoa(n), update.Event.ID)
					require.Equal(t, large, string(update.Event.Data))
					if n == ticks {
						break
					}
				}
				assert.NoError(t, echo(t.Context(), c))
			})
		}
	}
}

func TestLeavingTheLoopEndsTheStreamOnTheServer(t *testing.T) {
	k := &ticker{left: make(chan struct{}, 1)}
	f := newFront(t, stateless(k.server()))
	for update, err := range connect(t, mcpclient.Config{URL: f.url}).Follow(t.Context(), lastTick) {
		require.NoError(t, err)
		assert.Equal(t, protocol.Push, update.Mode)
		break
	}
	<-k.left
	assert.Equal(t, "tick", f.seen("events/stream")[0].Get("Mcp-Name"))
}

func TestAFeedOutlivesItsServerOnStdio(t *testing.T) {
	c := connect(t, tickerOnStdio())
	var steps []string
	for update, err := range c.Follow(t.Context(), lastTick) {
		require.NoError(t, err)
		steps = append(steps, fmt.Sprint(update.Kind, " ", update.Cursor))
		if update.Kind == client.Received {
			_, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: "exit"})
			require.ErrorIs(t, err, mcpclient.ErrOutcomeUnknown)
		}
		if len(steps) == 4 {
			break
		}
	}
	assert.Equal(t, []string{"started 1499", "received 1500", "interrupted 1500", "started 1500"}, steps)
}

func TestAFeedWaitsOutAProxysErrorButNotARefusedToken(t *testing.T) {
	f := newFront(t, stateless(new(ticker).server()))
	f.answer("events/stream", page(http.StatusBadGateway), hangUp, page(http.StatusUnauthorized))
	var kinds []client.UpdateKind
	var end error
	for update, err := range connect(t, mcpclient.Config{URL: f.url}).Follow(t.Context(), lastTick) {
		kinds, end = append(kinds, update.Kind), err
	}
	assert.Equal(t, []client.UpdateKind{client.Interrupted, client.Interrupted, ""}, kinds)
	assert.ErrorAs(t, end, new(*mcpclient.AuthError))
}

func TestATerminatedFeedEndsAfterItsEvents(t *testing.T) {
	k := &ticker{events: events{refusal: protocol.Forbidden.Errorf("revoked")}}
	var last client.Update
	var end error
	for last, end = range connect(t, mcpclient.Config{URL: newFront(t, stateless(k.server())).url}).Follow(t.Context(), lastTick) {
		require.NoError(t, last.Err)
	}
	assert.Equal(t, "1500", last.Cursor)
	assert.ErrorAs(t, end, new(*client.TerminatedError))
	assert.ErrorIs(t, end, protocol.Forbidden)
}

func TestClosingTheClientEndsItsFeeds(t *testing.T) {
	c := connect(t, tickerOnStdio())
	var end error
	for _, end = range c.Follow(t.Context(), lastTick) {
		_ = c.Close()
	}
	assert.ErrorIs(t, end, mcpclient.ErrClosed)
}
