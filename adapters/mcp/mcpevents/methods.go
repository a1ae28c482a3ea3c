package mcpevents

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/sdk"
	"github.com/earshot-mcp/earshot/core/protocol"
)

var errNameMismatch = errors.New("the Mcp-Name header does not match params.name")

type listResult struct {
	sdk.Result
	Events []protocol.Definition `json:"events"`
}

type subscribeResult struct {
	sdk.Result
	protocol.SubscribeResult
}

func (c Config) list(ctx context.Context, caller protocol.Caller, call sdk.Call) (mcp.Result, error) {
	if _, err := protocol.Decode[struct{}](call.Params); err != nil {
		return nil, err
	}
	definitions, err := c.Events.List(ctx, caller)
	result := &listResult{call.Complete(), []protocol.Definition{}}
	for _, definition := range definitions {
		definition.Delivery = slices.Concat(definition.Delivery, c.feedModes(ctx))
		result.Events = append(result.Events, definition)
	}
	return result, err
}

func (c Config) subscribe(ctx context.Context, caller protocol.Caller, call sdk.Call) (mcp.Result, error) {
	params, err := protocol.Decode[protocol.SubscribeParams](call.Params)
	if err != nil {
		return nil, err
	}
	if call.Contradicts(params.Name) {
		return nil, errNameMismatch
	}
	if err := c.checkArguments(params.Name, params.Arguments); err != nil {
		return nil, err
	}
	result, err := c.Events.Subscribe(ctx, caller, params)
	return &subscribeResult{call.Complete(), result}, err
}

func (c Config) unsubscribe(ctx context.Context, caller protocol.Caller, call sdk.Call) (mcp.Result, error) {
	params, err := protocol.Decode[protocol.UnsubscribeParams](call.Params)
	if err != nil {
		return nil, err
	}
	if call.Contradicts(params.Name) {
		return nil, errNameMismatch
	}
	return new(call.Complete()), c.Events.Unsubscribe(ctx, caller, params)
}

// refuseName has the status 400 behind mcphttp. Other handlers send the same error with their own.
func refuseName(ctx context.Context) error {
	sdk.SetStatus(ctx, http.StatusBadRequest)
	return &jsonrpc.Error{Code: mcp.CodeHeaderMismatch, Message: errNameMismatch.Error()}
}
