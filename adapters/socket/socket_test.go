package socket

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	owner = "zoë\r\nthe owner"
	bot   = 42
)

var (
	caller = protocol.Caller{Dialect: protocol.SEP}
	noon   = protocol.Time{Time: time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)}
)

// fake echoes what it was asked, so that a result shows what crossed the socket.
type fake struct{ err error }

func (f *fake) List(_ context.Context, c protocol.Caller) ([]protocol.Definition, error) {
	return []protocol.Definition{{Name: c.Principal, Description: string(c.Dialect), Delivery: []string{"webhook"}, InputSchema: []byte("{}"), PayloadSchema: []byte("{}")}}, f.err
}

func (f *fake) Subscribe(_ context.Context, _ protocol.Caller, p protocol.SubscribeParams) (protocol.SubscribeResult, error) {
	return protocol.SubscribeResult{ID: p.Delivery.Secret, Cursor: string(p.Arguments), RefreshBefore: noon, DeliveryStatus: &protocol.DeliveryStatus{}}, f.err
}

func (f *fake) Unsubscribe(context.Context, protocol.Caller, protocol.UnsubscribeParams) error {
	return f.err
}

func (f *fake) Locate(_ context.Context, eventID string) (tool.Origin, error) {
	return tool.Origin{Name: eventID, Channel: 7}, f.err
}

func (f *fake) Context(_ context.Context, r tool.ContextRequest) (tool.Conversation, error) {
	return tool.Conversation{Messages: []tool.Message{{Text: r.EventID, Timestamp: noon}}, EmptyContentCount: r.Count()}, f.err
}

func (f *fake) Reply(_ context.Context, r tool.ReplyRequest) (tool.Receipt, error) {
	return tool.Receipt{Status: tool.Sent, MessageIDs: []message.ID{1 << 63}, Reason: r.Content}, f.err
}

func worker(f *fake) Worker {
	health := func(context.Context) report.Health { return report.HealthOf(report.OK, report.Standby) }
	return Worker{Owner: owner, Bot: bot, Health: health, Events: f, Feeds: f, Trusted: f, Tools: f, Grants: newAuthority(), Logger: slog.New(slog.DiscardHandler)}
}

func socketPath(t *testing.T) string {
	dir, err := os.MkdirTemp("", "socket") // t.TempDir can be too long for a socket
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "worker.sock")
}

func listen(t *testing.T, path string, f *fake) *http.Server {
	listener, err := net.Listen("unix", path)
	require.NoError(t, err)
	server := &http.Server{Handler: conforming(t, NewHandler(worker(f)))}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return server
}

func connect(t *testing.T, f *fake, owner string) *Client {
	path := socketPath(t)
	listen(t, path, f)
	return NewClient(path, owner)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestEveryCallCrossesTheSocketWhole(t *testing.T) {
	client, ctx := connect(t, &fake{}, owner), t.Context()

	listed := must(client.List(ctx, caller))[0]
	assert.Equal(t, []string{owner, "sep"}, []string{listed.Name, listed.Description})
	subscribed := must(client.Subscribe(ctx, caller, protocol.SubscribeParams{Arguments: []byte(`{"n":9007199254740993}`), Delivery: protocol.Delivery{Secret: "s"}}))
	assert.Equal(t, protocol.SubscribeResult{ID: "s", Cursor: `{"n":9007199254740993}`, RefreshBefore: noon, DeliveryStatus: &protocol.DeliveryStatus{}}, subscribed)
	assert.NoError(t, client.Unsubscribe(ctx, caller, protocol.UnsubscribeParams{}))
	assert.Equal(t, report.Health{Healthy: true, Worker: report.OK, Store: report.OK, Gateway: report.Standby}, client.Health(ctx))
	assert.Equal(t, tool.Origin{Name: "e", Channel: 7}, must(client.Locate(ctx, "e")))
	assert.Equal(t, 3, must(client.Context(ctx, tool.ContextRequest{Limit: new(3.0)})).EmptyContentCount)
	assert.Equal(t, tool.Receipt{Status: tool.Sent, MessageIDs: []message.ID{1 << 63}, Reason: "<\x00😀>"}, must(client.Reply(ctx, tool.ReplyRequest{Content: "<\x00😀>"})))
}

func TestRefusalsKeepTheirKindAndData(t *testing.T) {
	for _, refusal := range []error{protocol.UnknownEvent(), tool.Refuse(tool.ReplyChanged, "no")} {
		_, err := connect(t, &fake{refusal}, owner).List(t.Context(), caller)
		assert.Equal(t, refusal, err)
	}
}

func TestOtherErrorsStayWithTheWorker(t *testing.T) {
	_, err := connect(t, &fake{errors.New("disk says private things")}, owner).Reply(t.Context(), tool.ReplyRequest{})
	assert.ErrorIs(t, err, tool.WorkerUnavailable)
	assert.NotContains(t, err.Error(), "private")
}

func TestAnotherOwnerIsRefused(t *testing.T) {
	client := connect(t, &fake{}, "somebody else")
	_, err := client.List(t.Context(), caller)
	assert.ErrorIs(t, err, protocol.Forbidden)
	_, err = client.Reply(t.Context(), tool.ReplyRequest{})
	assert.ErrorIs(t, err, tool.ScopeRejected)
}

func TestAServerThatExpectsAnotherBotIsRefused(t *testing.T) {
	ctx, client := t.Context(), connect(t, &fake{}, owner)
	for _, expected := range []message.ID{0, bot} {
		assert.Equal(t, report.OK, client.ExpectBot(expected).Health(ctx).Worker)
	}
	other := client.ExpectBot(bot + 1)
	_, err := other.List(ctx, caller)
	assert.ErrorIs(t, err, protocol.Forbidden)
	assert.ErrorContains(t, err, "DISCORD_EXPECTED_BOT_ID")
	assert.ErrorIs(t, other.Stream(ctx, caller, protocol.StreamParams{}, nil), protocol.Forbidden)
	_, err = other.Reply(ctx, tool.ReplyRequest{})
	assert.ErrorIs(t, err, tool.ScopeRejected)
	assert.Equal(t, report.Without(report.OtherBot), other.Health(ctx))
	assert.Equal(t, report.Without(report.OtherOwner), connect(t, &fake{}, "somebody else").ExpectBot(bot).Health(ctx))
}

func TestTheWorkerMayComeAndGo(t *testing.T) {
	path := socketPath(t)
	client := NewClient(path, owner)
	for range 2 {
		_, err := client.List(t.Context(), caller)
		require.ErrorIs(t, err, protocol.Unavailable)
		server := listen(t, path, &fake{})
		_, err = client.List(t.Context(), caller)
		require.NoError(t, err)
		require.NoError(t, server.Close())
	}
}
