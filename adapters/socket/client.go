package socket

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
)

// callTimeout outlasts the longest reply, and ends before MCP clients give up after a minute.
const callTimeout = 55 * time.Second

// Client is the server's end. It connects when it is used, so the worker may come and go.
type Client struct {
	owner     string
	bot       message.ID // zero accepts any
	transport *http.Transport
}

var (
	_ protocol.Events = (*Client)(nil)
	_ protocol.Feeds  = (*Client)(nil)
	_ tool.Backend    = (*Client)(nil)
)

// NewClient returns a Client for the socket at path.
func NewClient(path, owner string) *Client {
	return &Client{owner: url.QueryEscape(owner), transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		},
		DisableCompression:  true,
		MaxIdleConnsPerHost: 8,
		IdleConnTimeout:     20 * time.Second, // before the worker closes it
	}}
}

// ExpectBot returns a Client whose calls the worker of another bot refuses. Zero accepts any bot, and
// so does a worker that is too old to check. The two clients share their connections.
func (c *Client) ExpectBot(bot message.ID) *Client {
	expecting := *c
	expecting.bot = bot
	return &expecting
}

// Close closes the idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// List implements [protocol.Events].
func (c *Client) List(ctx context.Context, caller protocol.Caller) ([]protocol.Definition, error) {
	return call[[]protocol.Definition](ctx, c, routeList, eventsRequest[none]{Caller: caller})
}

// Subscribe implements [protocol.Events].
func (c *Client) Subscribe(ctx context.Context, caller protocol.Caller, params protocol.SubscribeParams) (protocol.SubscribeResult, error) {
	return call[protocol.SubscribeResult](ctx, c, routeSubscribe, eventsRequest[protocol.SubscribeParams]{caller, params})
}

// Unsubscribe implements [protocol.Events].
func (c *Client) Unsubscribe(ctx context.Context, caller protocol.Caller, params protocol.UnsubscribeParams) error {
	_, err := call[none](ctx, c, routeUnsubscribe, eventsRequest[protocol.UnsubscribeParams]{caller, params})
	return err
}

// Poll implements [protocol.Feeds].
func (c *Client) Poll(ctx context.Context, caller protocol.Caller, params protocol.PollParams) (protocol.PollResult, error) {
	return call[protocol.PollResult](ctx, c, routePoll, eventsRequest[protocol.PollParams]{caller, params})
}

// Locate implements [tool.Backend].
func (c *Client) Locate(ctx context.Context, eventID string) (tool.Origin, error) {
	return callTool[tool.Origin](ctx, c, routeLocate, locateRequest{eventID})
}

// Context implements [tool.Backend].
func (c *Client) Context(ctx context.Context, request tool.ContextRequest) (tool.Conversation, error) {
	return callTool[tool.Conversation](ctx, c, routeContext, request)
}

// Reply implements [tool.Backend].
func (c *Client) Reply(ctx context.Context, request tool.ReplyRequest) (tool.Receipt, error) {
	return callTool[tool.Receipt](ctx, c, routeReply, request)
}

func callTool[R, Q any](ctx context.Context, c *Client, route string, request Q) (R, error) {
	result, err := call[R](ctx, c, route, request)
	return result, asRefusal(err)
}

// asRefusal puts the socket's own failures in the words of tools.
func asRefusal(err error) error {
	failed, ok := errors.AsType[*protocol.Error](err)
	switch {
	case !ok:
		return err
	case failed.Kind == protocol.Forbidden:
		return tool.Refuse(tool.ScopeRejected, "%s", failed.Message)
	case failed.Kind == protocol.InvalidParams:
		return tool.Refuse(tool.ValidationFailed, "%s", failed.Message)
	}
	return tool.Refuse(tool.WorkerUnavailable, "%s", failed.Message)
}

// tooOld refuses a call for which the worker has no route.
func tooOld(purpose string) error {
	refusal := tool.Refuse(tool.WorkerUnavailable, "the worker is too old %s", purpose)
	refusal.Retriable, refusal.RecoveryHint = false, "Only the owner can upgrade the worker to the server's version."
	return refusal
}

func call[R, Q any](ctx context.Context, c *Client, route string, request Q) (result R, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	body, err := protocol.Encode(request)
	if err != nil {
		return result, err
	}
	return fetch[R](ctx, c, route, "application/json", body)
}

func fetch[R any](ctx context.Context, c *Client, route, contentType string, body ...[]byte) (value R, err error) {
	response, err := c.post(ctx, route, contentType, body...)
	if err != nil {
		return value, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&value); err != nil {
		return value, unavailable(err)
	}
	return value, nil
}

func open[Q any](ctx context.Context, c *Client, route string, request Q) (*http.Response, error) {
	body, err := protocol.Encode(request)
	if err != nil {
		return nil, err
	}
	return c.post(ctx, route, "application/json", body)
}

// post sends the stretches of body in a row. It returns the answer if it is a 200, and otherwise the failure that it holds.
func (c *Client) post(ctx context.Context, route, contentType string, body ...[]byte) (*http.Response, error) {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://worker"+route, bytes.NewReader(body[0]))
	if err != nil {
		return nil, err
	}
	if len(body) > 1 { // joining them would take their memory again
		reader := func() io.ReadCloser { return io.NopCloser(new(net.Buffers(slices.Clone(body)))) }
		post.Body, post.GetBody = reader(), func() (io.ReadCloser, error) { return reader(), nil }
		for _, stretch := range body[1:] {
			post.ContentLength += int64(len(stretch))
		}
	}
	post.Header = http.Header{
		"Content-Type": {contentType},
		ownerHeader:    {c.owner},
		// Every call may be repeated. The empty key lets net/http do so when it finds that an idle
		// connection led to a worker that has since been restarted.
		"Idempotency-Key": nil,
	}
	if c.bot != 0 {
		post.Header.Set(botHeader, c.bot.String())
	}
	response, err := c.transport.RoundTrip(post)
	if err != nil {
		return nil, unavailable(err)
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer response.Body.Close()
	var failed failure
	switch err := json.NewDecoder(response.Body).Decode(&failed); {
	case err == nil && failed.Refusal != nil:
		return nil, failed.Refusal
	case err == nil && failed.Denial != nil:
		return nil, failed.Denial
	case err == nil && failed.Error != nil && failed.OtherBot:
		return nil, otherBotError{failed.Error}
	case err == nil && failed.Error != nil:
		return nil, failed.Error
	}
	err = protocol.Unavailable.Errorf("the worker answered HTTP %d; run the same version of both programs", response.StatusCode)
	if response.StatusCode == http.StatusNotFound {
		err = noRouteError{err}
	}
	return nil, err
}

// unavailable leaves out the socket's path, because the message reaches the MCP client.
func unavailable(err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return protocol.Unavailable.Errorf("the server may not open the worker's socket; run both as one user, or set MCP_EVENTS_SOCKET_GROUP")
	case errors.Is(err, context.DeadlineExceeded):
		return protocol.Unavailable.Errorf("the worker did not answer in time")
	}
	return protocol.Unavailable.Errorf("the worker is unavailable: it is not running, or it stopped during the call")
}
