package mcpevents

import (
	"context"
	"errors"
	"net/http"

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

func list(ctx context.Context, events protocol.Events, caller protocol.Caller, call sdk.Call) (mcp.Result, error) {
	if _, err := protocol.Decode[struct{}](call.Params); err != nil {
		return nil, err
	}
	definitions, err := events.List(ctx, caller)
	if definitions == nil {
		definitions = []protocol.Definition{}
	}
	return &listResult{call.Complete(), definitions}, err
}

func subscribe(ctx context.Context, events protocol.Events, caller protocol.Caller, call sdk.Call) (mcp.Result, error) {
	params, err := protocol.Decode[protocol.SubscribeParams](call.Params)
	if err != nil {
		return nil, err
	}
	if call.Contradicts(params.Name) {
		return nil, errNameMismatch
	}
	result, err := events.Subscribe(ctx, caller, params)
	return &subscribeResult{call.Complete(), result}, err
}

func unsubscribe(ctx context.Context, events protocol.Events, caller protocol.Caller, call sdk.Call) (mcp.Result, error) {
	params, err := protocol.Decode[protocol.UnsubscribeParams](call.Params)
	if err != nil {
		return nil, err
	}
	if call.Contradicts(params.Name) {
		return nil, errNameMismatch
	}
	return new(call.Complete()), events.Unsubscribe(ctx, caller, params)
}

// refuseName has the status 400 behind mcphttp. Other handlers send the same error with their own.
func refuseName(ctx context.Context) error {
	sdk.SetStatus(ctx, http.StatusBadRequest)
	return &jsonrpc.Error{Code: mcp.CodeHeaderMismatch, Message: errNameMismatch.Error()}
}
