package sdk

import (
	"cmp"
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

type traceKey struct{}

// Trace learns what the SDK does not tell of a client's call.
type Trace struct {
	// Name goes into the Mcp-Name header, which the SDK sets for its own methods only.
	Name string
	// Notify, if set, gets the notifications that carry the call's id. No message is read while it runs.
	Notify func(method string, params json.RawMessage)
	// Bulk says that the caller reads a tool's result from Result alone. Over HTTP the SDK then never sees it,
	// which saves the many copies that it would make.
	Bulk bool

	reached atomic.Bool
	bulk    atomic.Pointer[json.RawMessage]
	result  atomic.Pointer[json.RawMessage]

	// Only the goroutine that makes the call uses these.
	challenge int   // the status that was handed to the OAuth handler
	denied    error // what came of it, if not a token
}

// Follow returns the context for the call, and a function to run after it.
func (t *Trace) Follow(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithCancel(context.WithValue(ctx, traceKey{}, t))
}

// Reached reports whether the server may have acted on the request.
func (t *Trace) Reached() bool { return t.reached.Load() }

// Result returns the latest result as the server wrote it, or nil.
func (t *Trace) Result() json.RawMessage {
	if result := cmp.Or(t.bulk.Load(), t.result.Load()); result != nil {
		return *result
	}
	return nil
}

// Refusal is an error that the server sent. The SDK gives its own failures the same type as those.
type Refusal struct{ Sent *jsonrpc.Error }

func (r *Refusal) Error() string { return r.Sent.Message }

// As yields the *jsonrpc.Error. With Unwrap, the SDK would take some of a server's codes for its own.
func (r *Refusal) As(target any) bool {
	sent, ok := target.(**jsonrpc.Error)
	if ok {
		*sent = r.Sent
	}
	return ok
}
