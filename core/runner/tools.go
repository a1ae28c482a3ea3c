package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	attemptTimeout = 2 * time.Minute
	firstWait      = 250 * time.Millisecond
	longestWait    = 15 * time.Second
)

// Tools are the server's tools. A *tool.Refusal that is not retriable is final, and is also the error for a tool or an
// argument that the server lacks. An error that wraps ErrLockedOut ends Run. After any other the call is repeated.
type Tools interface {
	Context(ctx context.Context, request tool.ContextRequest) (tool.Conversation, error)
	tool.AttachmentReader
	tool.Speaker
}

// ErrLockedOut means that no reply can be sent until somebody acts, as when the server rejects the secret.
var ErrLockedOut = errors.New("the server takes no replies")

// persist repeats a call for as long as its failure may pass. Its error is a final refusal, unless ctx has ended or
// the runner is ending.
func persist[T any](ctx context.Context, r *runner, what string, call func(context.Context) (T, error)) (T, error) {
	for wait := firstWait; ; wait = min(2*wait, longestWait) {
		if err := ctx.Err(); err != nil {
			return *new(T), err
		}
		attempt, cancel := clock.WithTimeout(ctx, r.Clock, attemptTimeout)
		result, err := call(attempt)
		cancel()
		if errors.Is(err, ErrLockedOut) {
			r.end(fmt.Errorf("%s: %w", what, err))
		}
		if err == nil || refused(err) || ctx.Err() != nil {
			return result, err
		}
		r.Log.Printf("cannot %s yet, trying again in %v: %s", what, wait, loggable(err))
		_ = clock.Sleep(ctx, r.Clock, wait) // the next round looks at ctx
	}
}

func (r *runner) say(ctx context.Context, what string, request tool.SayRequest) (tool.Receipt, error) {
	return persist(ctx, r, what, func(ctx context.Context) (tool.Receipt, error) { return r.Tools.Say(ctx, request) })
}

// refused reports whether the same call would fail again.
func refused(err error) bool {
	refusal, ok := errors.AsType[*tool.Refusal](err)
	return ok && !refusal.Retriable
}

// loggable quotes the server's words, so that they cannot drive a terminal.
func loggable(err error) string {
	if refusal, ok := errors.AsType[*tool.Refusal](err); ok {
		return fmt.Sprintf("%q: %q", refusal.Code, refusal.Message)
	}
	return err.Error()
}

// doWithout logs the first refusal of something that a turn can do without.
func (r *runner) doWithout(what string, err error) {
	if _, told := r.lacking.LoadOrStore(what, true); !told {
		r.Log.Printf("doing without %s: %s", what, loggable(err))
	}
}
