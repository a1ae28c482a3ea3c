package sdk

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// errRejected matches the SDK's mark on a failed write that leaves the session open.
var errRejected = &jsonrpc.Error{Code: -32005}

// wire wraps a transport and its connection. Every message of the server passes Read, those that
// the SDK would drop included.
type wire struct {
	mcp.Connection
	transport mcp.Transport
	overHTTP  bool

	life     context.Context
	end      context.CancelFunc
	stale    atomic.Bool            // the server may no longer be the one that shook hands
	revision atomic.Pointer[string] // once it is agreed
	awaited  sync.Map               // the *Trace of each call, by its jsonrpc.ID
}

func (w *wire) Connect(context.Context) (_ mcp.Connection, err error) {
	w.Connection, err = w.transport.Connect(w.life)
	return w, err
}

func (w *wire) Close() error {
	defer w.end()
	return w.Connection.Close()
}

func (w *wire) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := w.Connection.Read(ctx)
	for err == nil && w.divert(message) {
		message, err = w.Connection.Read(ctx)
	}
	if err != nil {
		w.end()
	}
	if response, ok := message.(*jsonrpc.Response); ok {
		if trace, ok := w.awaited.LoadAndDelete(response.ID); ok {
			trace.(*Trace).result.Store(&response.Result)
		}
		if sent, ok := errors.AsType[*jsonrpc.Error](response.Error); ok {
			response.Error = &Refusal{sent}
		}
	}
	return message, err
}

// divert hands a notification of an event stream to its call, and reports whether the message was
// one. Those of a call that has ended are dropped.
func (w *wire) divert(message jsonrpc.Message) bool {
	request, ok := message.(*jsonrpc.Request)
	if !ok || request.IsCall() || !strings.HasPrefix(request.Method, "notifications/events/") {
		return false
	}
	var params struct {
		Meta struct {
			ID any `json:"io.modelcontextprotocol/subscriptionId"`
		} `json:"_meta"`
	}
	_ = json.Unmarshal(request.Params, &params) // without an id it belongs to no call
	id, _ := jsonrpc.MakeID(params.Meta.ID)
	if trace, ok := w.awaited.Load(id); ok && trace.(*Trace).Notify != nil {
		trace.(*Trace).Notify(request.Method, request.Params)
	}
	return id.IsValid()
}

func (w *wire) Write(ctx context.Context, message jsonrpc.Message) error {
	trace, traced := ctx.Value(traceKey{}).(*Trace)
	request, _ := message.(*jsonrpc.Request)
	if traced && request != nil && request.IsCall() {
		w.awaited.Store(request.ID, trace)
		context.AfterFunc(ctx, func() { w.awaited.Delete(request.ID) })
	} else {
		if traced && request != nil && request.Method == "notifications/initialized" {
			w.revision.Store(revisionOf(trace.Result()))
		}
		trace = &Trace{}
	}
	var err error
	if w.overHTTP {
		err = w.post(ctx, message, trace)
	} else {
		trace.reached.Store(true)
		err = w.Connection.Write(ctx, message)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, errRejected) {
		w.stale.Store(true)
	}
	return err
}

func revisionOf(initialize json.RawMessage) *string {
	var result struct{ ProtocolVersion string }
	_ = json.Unmarshal(initialize, &result) // the SDK has accepted it
	return &result.ProtocolVersion
}
