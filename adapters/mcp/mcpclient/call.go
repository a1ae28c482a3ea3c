package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/sdk"
	"github.com/earshot-mcp/earshot/core/client"
)

// request is one call to the server.
type request struct {
	name string // for Mcp-Name, where the SDK does not set it
	// harmless says that it may be sent again although the server may have acted on it.
	harmless bool
	// callsTool says that its headers depend on the tool's schema.
	callsTool bool
	// bulk says that its result may be megabytes, and that send has no use for it.
	bulk   bool
	send   func(context.Context, *sdk.Session) error
	notify func(method string, params json.RawMessage) // of a stream
}

// do returns the result of a request as the server wrote it. Where that is safe, a request that
// met a broken connection gets one more try.
func (l *link) do(ctx context.Context, r request) (json.RawMessage, error) {
	ctx, release := l.bind(ctx)
	defer release()
	result, again, err := l.try(ctx, r)
	if again && ctx.Err() == nil {
		result, _, err = l.try(ctx, r)
	}
	return result, err
}

func (l *link) try(ctx context.Context, r request) (result json.RawMessage, again bool, err error) {
	session, err := l.session(ctx)
	if err != nil {
		return nil, false, err
	}
	if r.callsTool {
		session.LearnTools(ctx)
	}
	trace := sdk.Trace{Name: r.name, Notify: r.notify, Bulk: r.bulk}
	traced, done := trace.Follow(ctx)
	defer done()
	if err = r.send(traced, session); err == nil {
		return trace.Result(), false, nil
	}
	err, refused := explain(err)
	switch {
	case refused && r.callsTool && isHeaderMismatch(err):
		// The tool did not run, and its schema has changed. Only a new session forgets the SDK's copy.
		session.Retire()
		return nil, true, err
	case refused:
	case l.life.Err() != nil:
		err = ErrClosed
	case ctx.Err() != nil:
		if err = ctx.Err(); errors.Is(context.Cause(ctx), client.ErrSilent) {
			session.Retire()
		}
	case trace.Result() != nil:
		return nil, false, fmt.Errorf("%w: %w", client.ErrBadAnswer, err)
	}
	switch {
	case !trace.Reached():
		return nil, !session.Usable(), err
	case refused:
		return nil, false, err
	}
	return nil, r.harmless, fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
}

func isHeaderMismatch(err error) bool {
	refusal, ok := errors.AsType[*client.ServerError](err)
	return ok && refusal.Code == mcp.CodeHeaderMismatch
}

// Call implements client.Server.
func (l *link) Call(ctx context.Context, method, name string, params json.RawMessage) (json.RawMessage, error) {
	return l.do(ctx, request{
		name: name,
		// A refusal of a second subscribe would hide that the first may have taken effect.
		harmless: method != "events/subscribe",
		send: func(ctx context.Context, session *sdk.Session) error {
			return callEvents(ctx, session, method, params)
		},
	})
}

func callEvents(ctx context.Context, session *sdk.Session, method string, params json.RawMessage) error {
	if !session.HasEvents {
		return ErrNoEvents
	}
	return session.Call(ctx, method, params)
}
