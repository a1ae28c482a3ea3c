package mcpclient_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/wiretest"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcphttp"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcptools"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/runner"
	"github.com/earshot-mcp/earshot/core/tool"
)

var (
	textReply = tool.SayRequest{Kind: tool.Reply, EventID: "dm", Content: "done"}
	fileReply = tool.SayRequest{Kind: tool.Reply, EventID: "dm", Content: "done", Files: []message.File{
		{Name: "a.bin", Data: []byte{0, 255}}, {Name: "empty", Data: []byte{}},
	}}
	progress = tool.SayRequest{Kind: tool.Progress, EventID: "dm"}
	pieces   = map[string]tool.Piece{
		"1": {Attachment: 1, Size: 9, Next: new(int64(5)), Kind: tool.TextPiece, Data: []byte("é\n<>")},
		"2": {Attachment: 2, Size: 3, ContentType: "image/png", Kind: tool.ImagePiece, Data: []byte{137, 0, 1}},
		"3": {Attachment: 3, Size: 70_000, Filename: "a.bin", Kind: tool.BlobPiece, Data: bytes.Repeat([]byte{255}, 70_000)},
		"4": {Attachment: 4, Kind: tool.BlobPiece},
	}
)

// desk is a worker that puts into each receipt the request that it got.
type desk struct{}

func (desk) Locate(_ context.Context, id string) (tool.Origin, error) {
	if id == "dm" {
		return tool.Origin{Name: tool.DMEvent}, nil
	}
	return tool.Origin{Name: tool.MentionEvent}, nil
}

func (desk) Context(context.Context, tool.ContextRequest) (tool.Conversation, error) {
	return tool.Conversation{Channel: 7, EventMessage: tool.Current{Deleted: true}, Answered: new(true)}, nil
}

func (d desk) Reply(ctx context.Context, r tool.ReplyRequest) (tool.Receipt, error) {
	return d.Say(ctx, tool.SayRequest{Kind: tool.Reply, EventID: r.EventID, Content: r.Content})
}

func (desk) Say(_ context.Context, r tool.SayRequest) (tool.Receipt, error) {
	if r.Content == "later" {
		return tool.Receipt{}, tool.Refuse(tool.RateLimited, "wait")
	}
	return receiptOf(r), nil
}

func receiptOf(r tool.SayRequest) tool.Receipt {
	text, _ := json.Marshal(r)
	return tool.Receipt{Status: tool.Sent, Channel: 7, Reason: string(text)}
}

func (desk) Attachment(_ context.Context, r tool.AttachmentRequest) (tool.Piece, error) {
	return pieces[r.AttachmentID], nil
}

func toolServer(config mcptools.Config, without ...string) http.Handler {
	server := mcp.NewServer(wiretest.Implementation, nil)
	if config.Backend == nil {
		config.Backend = tool.Policy{Features: config.Features}.Guard(desk{})
	}
	mcptools.Add(server, config)
	server.RemoveTools(without...)
	return stateless(server)
}

func toolsOf(t *testing.T, back http.Handler) (runner.Tools, *front) {
	f := newFront(t, back)
	return connect(t, mcpclient.Config{URL: f.url}).Tools(), f
}

func says(t *testing.T, tools runner.Tools, request tool.SayRequest) {
	t.Helper()
	receipt, err := tools.Say(t.Context(), request)
	require.NoError(t, err)
	assert.Equal(t, receiptOf(request), receipt)
}

func isFinal(t *testing.T, err error, code tool.Code) {
	t.Helper()
	var refusal *tool.Refusal
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, code, refusal.Code)
	assert.False(t, refusal.Retriable)
	assert.NotErrorIs(t, err, runner.ErrLockedOut)
}

func TestToolsCarryEveryRequestOnEverySurface(t *testing.T) {
	for _, progressive := range []bool{false, true} {
		tools, f := toolsOf(t, toolServer(mcptools.Config{Features: feature.All(), Progressive: progressive}))
		plain := []tool.SayRequest{
			textReply, progress,
			{Kind: tool.Post, EventID: "mention", Key: "k", Content: "more"},
			{Kind: tool.Notify, Key: "k", Content: "built"},
			{Kind: tool.Ask, Key: "k", Content: "go?", Choices: []string{"a", "b"}, WaitSeconds: new(0.0), ExpiresSeconds: new(0.0)},
		}
		for _, request := range plain {
			says(t, tools, request)
		}
		assert.Len(t, f.seen("tools/call"), len(plain))
		assert.LessOrEqual(t, len(f.seen("tools/list")), 1)
		says(t, tools, fileReply)

		conversation, err := tools.Context(t.Context(), tool.ContextRequest{EventID: "mention"})
		require.NoError(t, err)
		assert.True(t, conversation.EventMessage.Deleted && *conversation.Answered)
		for id, want := range pieces {
			piece, err := tools.Attachment(t.Context(), tool.AttachmentRequest{EventID: "dm", AttachmentID: id})
			require.NoError(t, err)
			assert.Equal(t, string(want.Data), string(piece.Data))
			piece.Data = want.Data
			assert.Equal(t, want, piece)
		}
		_, err = tools.Say(t.Context(), tool.SayRequest{Kind: tool.Reply, EventID: "dm", Content: "later"})
		assert.Equal(t, tool.Refuse(tool.RateLimited, "wait"), err)
	}
}

func TestToolsFollowAServerThatRestartsWithOtherFeatures(t *testing.T) {
	for _, progressive := range []bool{false, true} {
		full := toolServer(mcptools.Config{Features: feature.All(), Progressive: progressive})
		tools, f := toolsOf(t, full)
		says(t, tools, fileReply)

		// Like the first release, this one has no progress tool, and would not refuse files itself.
		f.restart(toolServer(mcptools.Config{Backend: desk{}, Progressive: progressive}, "events_message_progress"))
		for _, request := range []tool.SayRequest{fileReply, progress} {
			_, err := tools.Say(t.Context(), request)
			isFinal(t, err, tool.ScopeRejected)
		}
		says(t, tools, textReply)

		f.restart(full)
		says(t, tools, fileReply)
		says(t, tools, progress)
	}
}

func TestToolsUseTheDMFormsWhereThereAreNoOthers(t *testing.T) {
	tools, f := toolsOf(t, toolServer(mcptools.Config{}, "events_message_reply", "events_message_context"))
	says(t, tools, textReply)
	says(t, tools, textReply)
	_, err := tools.Context(t.Context(), tool.ContextRequest{EventID: "dm"})
	require.NoError(t, err)
	assert.Len(t, f.seen("tools/call"), 4, "only the first call tries both")

	mention := tool.SayRequest{Kind: tool.Reply, EventID: "mention", Content: "done"}
	_, err = tools.Say(t.Context(), mention)
	isFinal(t, err, tool.ValidationFailed)
	f.restart(toolServer(mcptools.Config{}))
	says(t, tools, mention)
}

func TestToolsTellALockOutFromAFaultThatPasses(t *testing.T) {
	tools, f := toolsOf(t, toolServer(mcptools.Config{}))
	for status, lasts := range map[int]bool{401: true, 403: true, 404: true, 408: false, 429: false, 502: false} {
		f.answer("tools/call", page(status))
		_, err := tools.Say(t.Context(), textReply)
		require.Error(t, err)
		assert.NotErrorAs(t, err, new(*tool.Refusal))
		if lasts {
			assert.ErrorIs(t, err, runner.ErrLockedOut, status)
		} else {
			assert.NotErrorIs(t, err, runner.ErrLockedOut, status)
		}
	}

	f.restart(mcphttp.Handler(newServer(nil), mcphttp.Config{Token: token}))
	_, err := tools.Context(t.Context(), tool.ContextRequest{EventID: "dm"})
	assert.ErrorIs(t, err, runner.ErrLockedOut)
	assert.ErrorAs(t, err, new(*mcpclient.AuthError))

	f.restart(stateless(newServer(nil)))
	_, err = tools.Say(t.Context(), textReply)
	assert.ErrorIs(t, err, runner.ErrLockedOut)
	assert.ErrorAs(t, err, new(*client.ServerError))
	_, err = tools.Context(t.Context(), tool.ContextRequest{EventID: "dm"})
	isFinal(t, err, tool.ScopeRejected)
}

func TestToolsRefuseWhatIsTooLarge(t *testing.T) {
	back := toolServer(mcptools.Config{Features: feature.All()})
	tools := connect(t, mcpclient.Config{URL: wiretest.Listen(t, back)}).Tools()
	large := fileReply
	large.Files = []message.File{{Name: "a.bin", Data: make([]byte, 8<<20)}}
	_, err := tools.Say(t.Context(), large)
	isFinal(t, err, tool.ValidationFailed)
	says(t, tools, textReply)

	tools, f := toolsOf(t, back)
	f.answer("tools/call", page(http.StatusRequestEntityTooLarge), reply(200, `"result":{"a":"`+strings.Repeat("a", 16<<20)+`"}`))
	_, err = tools.Say(t.Context(), textReply)
	isFinal(t, err, tool.ValidationFailed)
	_, err = tools.Attachment(t.Context(), tool.AttachmentRequest{EventID: "dm", AttachmentID: "3"})
	isFinal(t, err, tool.ScopeRejected)
}
