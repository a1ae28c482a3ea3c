package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/sdk"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/runner"
	"github.com/earshot-mcp/earshot/core/tool"
)

// Tools returns Earshot's tools with Go's types. It calls each by its own name, to which a server answers whatever
// it lists, and it remembers no refusal, since the server may be restarted with other features.
//
// A tool that the server lacks, and files that it would pass over, are refused with [tool.ScopeRejected]. An error
// that lasts until somebody acts, such as an *[AuthError], also wraps [runner.ErrLockedOut].
func (c *Client) Tools() runner.Tools { return &tools{client: c} }

type tools struct {
	client  *Client
	dmsOnly atomic.Bool // whether it was a tool's DM form that answered last
}

// toolName is what a tool is called, and its form for DMs alone if it has one.
type toolName struct{ general, dm string }

var (
	contextTool    = toolName{"events_message_context", "events_dm_context"}
	attachmentTool = toolName{general: "events_message_attachment"}
	sayTools       = map[tool.Kind]toolName{
		tool.Reply:    {"events_message_reply", "events_dm_reply"},
		tool.Post:     {general: "events_message_post"},
		tool.Progress: {general: "events_message_progress"},
		tool.Ask:      {general: "events_message_ask"},
		tool.Notify:   {general: "events_dm_notify"},
	}
)

func (t *tools) Context(ctx context.Context, request tool.ContextRequest) (tool.Conversation, error) {
	result, err := callEither[tool.Conversation](ctx, t, contextTool, request)
	return result.value, t.judge(err, contextTool)
}

func (t *tools) Attachment(ctx context.Context, request tool.AttachmentRequest) (tool.Piece, error) {
	result, err := callEither[struct {
		tool.Piece
		Text *string `json:"text"`
	}](ctx, t, attachmentTool, request)
	if err != nil {
		return tool.Piece{}, t.judge(err, attachmentTool)
	}
	piece := result.value.Piece
	if text := result.value.Text; text != nil {
		piece.Kind, piece.Data = tool.TextPiece, []byte(*text)
		return piece, nil
	}
	for _, block := range result.content {
		switch block.Type {
		case "image":
			piece.Kind, piece.Data = tool.ImagePiece, block.Data
			return piece, nil
		case "resource":
			piece.Kind, piece.Data = tool.BlobPiece, block.Resource.Blob
			return piece, nil
		}
	}
	return tool.Piece{}, t.judge(fmt.Errorf("%w: it holds no piece of the file", client.ErrBadAnswer), attachmentTool)
}

// sayArguments is a request as the tools take it. Its own fields hide those of the request.
type sayArguments struct {
	tool.SayRequest
	Kind  struct{}       `json:"kind,omitzero"`
	Files []fileArgument `json:"files,omitempty"`
}

type fileArgument struct {
	Name   string `json:"name"`
	Base64 []byte `json:"base64"`
}

func (t *tools) Say(ctx context.Context, request tool.SayRequest) (tool.Receipt, error) {
	name, known := sayTools[request.Kind]
	if !known {
		return tool.Receipt{}, request.Validate()
	}
	arguments := sayArguments{SayRequest: request}
	for _, file := range request.Files {
		if file.Data == nil {
			file.Data = []byte{} // null would be no content at all
		}
		arguments.Files = append(arguments.Files, fileArgument{Name: file.Name, Base64: file.Data})
	}
	if len(request.Files) > 0 {
		if err := t.checkFiles(ctx, name); err != nil {
			return tool.Receipt{}, t.judge(err, name)
		}
	}
	result, err := callEither[tool.Receipt](ctx, t, name, arguments)
	return result.value, t.judge(err, name)
}

// judge turns the failure of a call into one of the three that runner.Tools tells apart.
func (t *tools) judge(err error, name toolName) error {
	misfit := errors.As(err, new(*client.ServerError)) && !errors.Is(err, protocol.Unavailable) ||
		errors.Is(err, client.ErrBadAnswer) || errors.Is(err, sdk.ErrLongAnswer)
	switch {
	case t.client.link.Lasting(err), errors.Is(err, http.ErrSchemeMismatch), misfit && name == sayTools[tool.Reply]:
		return fmt.Errorf("%w: %w", runner.ErrLockedOut, err)
	case lacksTool(err):
		return tool.Refuse(tool.ScopeRejected, "the server has no tool %s", name.general)
	case misfit:
		return tool.Refuse(tool.ScopeRejected, "the server's %s cannot be used: %v", name.general, err)
	}
	return err
}

// lacksTool needs no look at the wording, because Earshot reports wrong arguments in a result.
func lacksTool(err error) bool {
	refusal, ok := errors.AsType[*client.ServerError](err)
	return ok && (refusal.Code == jsonrpc.CodeInvalidParams || refusal.Code == jsonrpc.CodeMethodNotFound)
}

// callEither calls the form of a tool that answered last, and the other if that one does not apply.
func callEither[R, A any](ctx context.Context, t *tools, name toolName, arguments A) (toolResult[R], error) {
	link := t.client.link
	if name.dm == "" {
		return callTool[R](ctx, link, name.general, arguments)
	}
	first, second, dmsOnly := name.general, name.dm, t.dmsOnly.Load()
	if dmsOnly {
		first, second = second, first
	}
	result, err := callTool[R](ctx, link, first, arguments)
	if mayBeMention := dmsOnly && errors.Is(err, tool.ValidationFailed); !mayBeMention && !lacksTool(err) {
		return result, err
	}
	other, otherErr := callTool[R](ctx, link, second, arguments)
	if lacksTool(otherErr) {
		return result, err
	}
	if otherErr == nil {
		t.dmsOnly.Store(!dmsOnly)
	}
	return other, otherErr
}

type toolResult[R any] struct {
	value   R
	content []contentBlock
}

// contentBlock leaves out a block's text, which only repeats the structured content.
type contentBlock struct {
	Type     string `json:"type"`
	Data     []byte `json:"data"`
	Resource struct {
		Blob []byte `json:"blob"`
	} `json:"resource"`
}

// callTool returns a refusal in the result, or one for the request's size, as a *tool.Refusal.
func callTool[R, A any](ctx context.Context, l *link, name string, arguments A) (result toolResult[R], err error) {
	var tooLarge bool
	raw, err := l.do(ctx, request{callsTool: true, bulk: true, send: func(ctx context.Context, session *sdk.Session) error {
		_, err := session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
		failure, ok := errors.AsType[*sdk.HTTPError](err)
		tooLarge = ok && failure.Status == http.StatusRequestEntityTooLarge
		return err
	}})
	if tooLarge {
		return result, tool.Refuse(tool.ValidationFailed, "the request is too large for the server, or a proxy before it (HTTP 413)")
	}
	if err != nil {
		return result, err
	}
	var answer struct {
		IsError    bool           `json:"isError"`
		Structured sdk.Borrowed   `json:"structuredContent"`
		Content    []contentBlock `json:"content"`
	}
	if err := json.Unmarshal(raw, &answer); err != nil {
		return result, fmt.Errorf("%w: %w", client.ErrBadAnswer, err)
	}
	if answer.IsError {
		refusal, err := decodeStructured[tool.Refusal](answer.Structured)
		if err != nil {
			return result, err
		}
		return result, &refusal
	}
	result.content = answer.Content
	result.value, err = decodeStructured[R](answer.Structured)
	return result, err
}
