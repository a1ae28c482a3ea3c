package sdk

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"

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

	client *mcp.Client
	wire   *wire
}

// Dial connects and shakes hands. ctx bounds that alone; the session lasts until it is closed.
func (d Dialer) Dial(ctx context.Context, transport mcp.Transport) (*Session, error) {
	capabilities := &mcp.ClientCapabilities{}
	capabilities.AddExtension(d.Extension, nil)
	s := &Session{
		client: mcp.NewClient(d.Implementation, &mcp.ClientOptions{Capabilities: capabilities, Logger: d.Logger}),
		wire:   &wire{transport: transport},
	}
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
	if s.ClientSession, err = s.client.Connect(ctx, s.wire, nil); err != nil {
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

// Call sends a custom method, whose result goes to the [Trace] of ctx. params is a JSON object.
func (s *Session) Call(ctx context.Context, method string, params json.RawMessage) error {
	if err := mcp.AddSendingCustomMethod[*sentParams, *Result](s.client, method); err != nil {
		return err
	}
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
