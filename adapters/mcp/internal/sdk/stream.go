package sdk

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/core/protocol"
)

// outlet is the part of a transport that carries custom notifications, for which the SDK has no API.
// The transport puts it into the context of its requests.
type outlet interface {
	// identify returns the id of a request, which the SDK keeps from its handlers.
	identify(*mcp.RequestExtra) (jsonrpc.ID, bool)
	// send blocks until the client has room for the message, or ctx ends.
	send(ctx context.Context, message []byte) error
	// listening ends when the client has gone, or the server is stopping.
	listening() context.Context
	// abandon says that nobody waits for the response to a request.
	abandon(jsonrpc.ID)
}

type outletKey struct{}

func notify[P any](ctx context.Context, out outlet, method string, params P) error {
	message, err := protocol.Encode(struct {
		Version string `json:"jsonrpc"`
		Method  string `json:"method"`
		Params  P      `json:"params"`
	}{"2.0", method, params})
	if err != nil {
		return err
	}
	return out.send(ctx, message)
}

// CanStream reports whether a request came by a transport that carries custom notifications.
func CanStream(ctx context.Context) bool { return ctx.Value(outletKey{}) != nil }

// Stream is the notifications that come before the response to one request. One goroutine uses it.
type Stream struct {
	// ID is the request's: a JSON string or number.
	ID json.RawMessage

	id      jsonrpc.ID
	out     outlet
	ctx     context.Context
	end     context.CancelFunc
	unwatch func() bool // nil until the first notification
	broken  bool
}

// Open returns the call's stream and a context that ends with it. It returns nil if the transport
// carries no custom notifications, or the call is part of a batch.
func (c Call) Open(ctx context.Context) (context.Context, *Stream) {
	out, ok := ctx.Value(outletKey{}).(outlet)
	if !ok {
		return ctx, nil
	}
	s := &Stream{out: out}
	if s.id, ok = out.identify(c.request.Extra); !ok {
		return ctx, nil
	}
	s.ID, _ = json.Marshal(s.id.Raw()) // a string or a number
	s.ctx, s.end = context.WithCancel(ctx)
	return s.ctx, s
}

// Unsolicited returns a stream that belongs to no request, and a context that ends with the input of
// the session. It returns nil unless ctx comes from a session of [ConnectLines].
func Unsolicited(ctx context.Context) (context.Context, *Stream) {
	out, ok := ctx.Value(outletKey{}).(*connection)
	if !ok {
		return ctx, nil
	}
	s := &Stream{out: out}
	s.ctx, s.end = context.WithCancel(out.listening())
	return s.ctx, s
}

// Notify sends a notification. It blocks while the client does not read.
func Notify[P any](s *Stream, method string, params P) error {
	err := notify(s.ctx, s.out, method, params)
	s.broken = s.broken || err != nil
	// Not before, so that a request which is followed at once by EOF still learns whether it was valid.
	if s.unwatch == nil {
		s.unwatch = context.AfterFunc(s.out.listening(), s.end)
	}
	return err
}

// Begun reports whether a notification was sent.
func (s *Stream) Begun() bool { return s.unwatch != nil }

// Cut reports whether the client or a shutdown has ended the stream.
func (s *Stream) Cut() bool { return s.broken || s.ctx.Err() != nil }

// Close releases the stream.
func (s *Stream) Close() {
	if s.Cut() && s.id.IsValid() {
		s.out.abandon(s.id)
	}
	if s.unwatch != nil {
		s.unwatch()
	}
	s.end()
}
