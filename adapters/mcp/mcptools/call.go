package mcptools

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
)

// action is what one tool does with its arguments.
type action func(ctx context.Context, arguments json.RawMessage) (*mcp.CallToolResult, error)

// handler turns every failure into a refusal, since a model reads results but seldom sees errors.
func handler(run action, logger *slog.Logger) mcp.ToolHandler {
	return func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result, err := run(ctx, request.Params.Arguments)
		if err == nil {
			return result, nil
		}
		refusal, ok := errors.AsType[*tool.Refusal](err)
		if !ok {
			logger.ErrorContext(ctx, "tool call failed", "tool", request.Params.Name, "error", err)
			refusal = tool.Refuse(tool.WorkerUnavailable, "the worker could not complete the call")
		}
		result, err = resultOf(refusal)
		result.IsError = true
		return result, err
	}
}

func withoutBackend(context.Context, json.RawMessage) (*mcp.CallToolResult, error) {
	return nil, errors.New("mcptools.Config needs Backend")
}

func readContext(backend tool.Backend) action {
	return func(ctx context.Context, arguments json.RawMessage) (*mcp.CallToolResult, error) {
		request, err := decode[tool.ContextRequest](arguments, "event_id", "limit")
		if err != nil {
			return nil, err
		}
		conversation, err := backend.Context(ctx, request)
		if err != nil {
			return nil, err
		}
		text, err := transcript(conversation)
		return &mcp.CallToolResult{StructuredContent: conversation, Content: []mcp.Content{&mcp.TextContent{Text: text}}}, err
	}
}

func resultOf[V any](value V) (*mcp.CallToolResult, error) {
	text, err := protocol.Encode(value)
	return &mcp.CallToolResult{StructuredContent: value, Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}}, err
}

func transcript(c tool.Conversation) (string, error) {
	facts := "channel_id: " + c.Channel.String()
	if c.Guild != 0 {
		facts += ", guild_id: " + c.Guild.String()
	}
	facts += fmt.Sprintf(", empty_content_count: %d", c.EmptyContentCount)
	if c.Answered != nil {
		facts += fmt.Sprintf(", answered: %t", *c.Answered)
	}
	messages, err := protocol.Encode(c.Messages)
	if err == nil && c.EventMessage != (tool.Current{}) {
		var own []byte
		own, err = protocol.Encode(c.EventMessage)
		messages = fmt.Appendf(messages, "\nevent_message: %s", own)
	}
	return c.Coverage + "\n" + facts + "\n" + fence("untrusted_discord_messages", messages), err
}

// fence marks text with a nonce that is made after the text was written, so the text cannot close the fence.
func fence(tag string, text []byte) string {
	return fmt.Sprintf("<%[1]s nonce=%[2]q>\n%[3]s\n</%[1]s nonce=%[2]q>", tag, rand.Text(), text)
}
