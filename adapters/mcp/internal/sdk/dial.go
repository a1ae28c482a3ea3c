package sdk

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/core/protocol"
)

// Dialer makes the sessions of a client.
type Dialer struct {
	Implementation *mcp.Implementation
	Logger         *slog.Logger
	Extension      string // to declare, and to look for
	Token          string // a bearer token for Streamable HTTP
}

// Session is a client session that sees the messages on its connection.
type Session struct {
	*mcp.ClientSession
	// HasEvents says that the server declares the extension, or capabilities.events.
	HasEvents bool

	wire       *wire
	knowsTools atomic.Bool
}

// Dial connects and shakes hands. ctx bounds that alone; the session lasts until it is closed.
func (d Dialer) Dial(ctx context.Context, transport mcp.Transport) (*Session, error) {
	capabilities := &mcp.ClientCapabilities{}
	capabilities.AddExtension(d.Extension, nil)
	client := mcp.NewClient(d.Implementation, &mcp.ClientOptions{Capabilities: capabilities, Logger: d.Logger})
	// The SDK reads its table of methods without a lock, so none may be added once a call can run.
	for _, method := range []string{"events/list", "events/subscribe", "events/unsubscribe", "events/poll", "events/stream"} {
		if err := mcp.AddSendingCustomMethod[*sentParams, *Result](client, method); err != nil {
			return nil, err
		}
	}
	s := &Session{wire: &wire{transport: transport}}
	if streamable, ok := transport.(*mcp.StreamableClientTransport); ok {
		s.wire.transport, s.wire.overHTTP = withRoundTripper(*streamable, s.wire, d.Token), true
	}
	// Some transports end with the context of their Connect.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	s.wire.life, s.wire.end = life, end
	defer context.AfterFunc(ctx, end)()

	var trace Trace
	ctx, done := trace.Follow(ctx)
	defer done()
	var err error
	if s.ClientSession, err = client.Connect(ctx, s.wire, nil); err != nil {
		end()
		return nil, err
	}
	s.HasEvents = declaresEvents(trace.Result(), d.Extension)
	s.wire.revision.Store(&s.InitializeResult().ProtocolVersion)
	s.wire.stale.Store(false) // an older server has refused server/discover
	return s, nil
}

func declaresEvents(handshake json.RawMessage, extension string) bool {
	var result struct {
		Capabilities struct {
			Events     json.RawMessage
			Extensions map[string]json.RawMessage
		}
	}
	_ = json.Unmarshal(handshake, &result) // a member of another shape hides no other
	object := []byte("{")
	return bytes.HasPrefix(result.Capabilities.Events, object) || bytes.HasPrefix(result.Capabilities.Extensions[extension], object)
}

// Usable reports whether new calls should still go to this session.
func (s *Session) Usable() bool { return s.wire.life.Err() == nil && !s.wire.stale.Load() }

// Retire keeps new calls from the session.
func (s *Session) Retire() { s.wire.stale.Store(true) }

// Abort ends the connection under the calls in progress, for which Close would wait.
func (s *Session) Abort() { _ = s.wire.Close() } // Close reports the same error

// Call sends one of the events/* methods, whose result goes to the [Trace] of ctx. params is a JSON object.
func (s *Session) Call(ctx context.Context, method string, params json.RawMessage) error {
	_, err := mcp.CallCustomMethod[*sentParams, *Result](ctx, s.ClientSession, method, &sentParams{raw: params})
	return err
}

// sentParams adds the SDK's _meta to params without decoding their numbers.
type sentParams struct {
	mcp.ParamsBase
	raw json.RawMessage
}

func (p *sentParams) MarshalJSON() ([]byte, error) {
	members := map[string]json.RawMessage{}
	err := json.Unmarshal(p.raw, &members)
	if err == nil && len(p.Meta) > 0 {
		members["_meta"], err = json.Marshal(p.Meta)
	}
	if err != nil {
		return nil, err
	}
	return protocol.Encode(members)
}
