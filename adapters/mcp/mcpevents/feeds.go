package mcpevents

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/sdk"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/protocol"
)

const (
	notifications  = "notifications/events/"
	subscriptionID = "io.modelcontextprotocol/subscriptionId"
)

type pollResult struct {
	sdk.Result
	protocol.PollResult
}

// tagged names the request that a notification belongs to.
type tagged struct {
	Meta map[string]json.RawMessage `json:"_meta"`
}

type activeParams struct {
	tagged
	Cursor      string `json:"cursor"`
	Truncated   bool   `json:"truncated"`
	HeartbeatMs int64  `json:"heartbeatMs"`
}

type eventParams struct {
	tagged
	*protocol.Envelope
}

type heartbeatParams struct {
	tagged
	Cursor string `json:"cursor"`
}

type errorParams struct {
	tagged
	Error protocol.WireError `json:"error"`
}

func (c Config) feedModes(ctx context.Context) []string {
	switch {
	case c.Feeds == nil:
		return nil
	case !sdk.CanStream(ctx):
		return []string{protocol.Poll}
	}
	return []string{protocol.Poll, protocol.Push}
}

func (c Config) poll(ctx context.Context, caller protocol.Caller, call sdk.Call) (mcp.Result, error) {
	params, err := protocol.Decode[protocol.PollParams](call.Params)
	if err != nil {
		return nil, err
	}
	if call.Contradicts(params.Name) {
		return nil, errNameMismatch
	}
	if err := c.checkArguments(params.Name, params.Arguments); err != nil {
		return nil, err
	}
	result, err := c.Feeds.Poll(ctx, caller, params)
	if result.Events == nil {
		result.Events = []protocol.Envelope{}
	}
	return &pollResult{call.Complete(), result}, err
}

func (c Config) stream(ctx context.Context, caller protocol.Caller, call sdk.Call) (mcp.Result, error) {
	params, err := protocol.Decode[protocol.StreamParams](call.Params)
	if err != nil {
		return nil, err
	}
	if call.Contradicts(params.Name) {
		return nil, errNameMismatch
	}
	if err := c.checkArguments(params.Name, params.Arguments); err != nil {
		return nil, err
	}
	ctx, cut := context.WithCancel(ctx)
	defer cut()
	ctx, stream := call.Open(ctx)
	if stream == nil {
		return nil, protocol.Unsupported.Errorf("events/stream works neither in a batch nor on a transport for which events/list names no push; use events/poll")
	}
	defer stream.Close()
	watch := &feed.StallWatch{Feeds: c.Feeds, Caller: caller, Position: params.Position, Cut: cut}
	defer watch.Start(ctx)()
	tag := tagged{map[string]json.RawMessage{subscriptionID: stream.ID}}
	err = c.Feeds.Stream(ctx, caller, params, func(notice protocol.Notice) error {
		return watch.During(func() error { return tell(stream, tag, caller.Dialect, notice) })
	})
	switch refusal, refused := errors.AsType[*protocol.Error](err); {
	case stream.Cut():
	case refused && stream.Begun():
		_ = watch.During(func() error { // fails only if the client has gone
			return sdk.Notify(stream, notifications+"terminated", errorParams{tag, refusal.In(caller.Dialect)})
		})
	case err != nil:
		return nil, err
	}
	result := call.Complete()
	result.Meta = mcp.Meta{subscriptionID: stream.ID}
	return &result, nil
}

func tell(stream *sdk.Stream, tag tagged, dialect protocol.Dialect, notice protocol.Notice) error {
	method := notifications + string(notice.Kind)
	switch notice.Kind {
	case protocol.ActiveNotice:
		return sdk.Notify(stream, method, activeParams{tag, notice.Cursor, notice.Truncated, notice.HeartbeatMs})
	case protocol.EventNotice:
		return sdk.Notify(stream, method, eventParams{tag, notice.Event})
	case protocol.HeartbeatNotice:
		return sdk.Notify(stream, method, heartbeatParams{tag, notice.Cursor})
	case protocol.ErrorNotice:
		return sdk.Notify(stream, method, errorParams{tag, notice.Error.In(dialect)})
	}
	return nil // of a newer worker; its cursor comes again with the next heartbeat
}
