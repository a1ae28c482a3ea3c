//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

var replyTools = map[string]string{tool.DMEvent: "events_dm_reply", tool.MentionEvent: "events_message_reply"}

// onlyText answers a message that has no text, and so nothing to give to the command.
const onlyText = "I can read only text, and that message has none. Please type it, or paste it in shorter pieces."

// answerer replies to each message with the output of the command.
type answerer struct {
	options
	server *mcpclient.Client
	events *journal
}

// answer settles one event. After an error the event stays in the journal, for the next start.
func (a answerer) answer(ctx context.Context, e entry) error {
	if e.reply == "" {
		var err error
		if e.reply, err = a.compose(ctx, e); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			log.Printf("no reply to %q: %v", e.id, err)
			return a.events.markAnswered(e)
		}
		// The server takes a repeat of the same text for the same reply, and refuses any other.
		if err := a.events.saveReply(e); err != nil {
			return err
		}
	}
	receipt, err := persist(ctx, fmt.Sprintf("reply to %q", e.id), func(ctx context.Context) (tool.Receipt, error) { return a.send(ctx, e) })
	switch {
	case err == nil && receipt.Status == tool.Sent:
		log.Printf("reply to %q: sent", e.id)
	case err == nil:
		log.Printf("reply to %q: %q: %q", e.id, receipt.Status, receipt.Reason)
	case errors.As(err, new(*tool.Refusal)) && lasting(err):
		log.Printf("no reply to %q: %v", e.id, err)
	default:
		return fmt.Errorf("reply to %q: %w", e.id, err)
	}
	return a.events.markAnswered(e)
}

// compose returns the reply, or why there is none.
func (a answerer) compose(ctx context.Context, e entry) (string, error) {
	var envelope struct {
		Data struct {
			Author message.ID `json:"author_id"`
			Text   string     `json:"text"`
		} `json:"data"`
	}
	if json.Unmarshal(e.envelope, &envelope) != nil {
		return "", errors.New("it is not a Discord message")
	}
	// The event's own name decides, since it may have been stored under other flags.
	if author := envelope.Data.Author; (e.name != tool.DMEvent || len(a.authors) > 0) && !slices.Contains(a.authors, author) {
		return "", fmt.Errorf("its author, %v, is not in --allow-author", author)
	}
	if strings.TrimSpace(envelope.Data.Text) == "" {
		log.Printf("%q has no text, so the command is not run", e.id)
		return onlyText, nil
	}
	output, err := runCommand(ctx, a.exec, envelope.Data.Text, a.timeout)
	if err != nil {
		return "", fmt.Errorf("the command failed: %w", err)
	}
	if strings.TrimSpace(output) == "" {
		return "", errors.New("the command printed nothing")
	}
	return output, nil
}

func (a answerer) send(ctx context.Context, e entry) (tool.Receipt, error) {
	result, err := a.server.CallTool(ctx, &mcp.CallToolParams{Name: replyTools[e.name], Arguments: tool.ReplyRequest{EventID: e.id, Content: e.reply}})
	if err != nil {
		return tool.Receipt{}, err
	}
	if !result.IsError {
		return mcpclient.Structured[tool.Receipt](result)
	}
	refusal, err := mcpclient.Structured[tool.Refusal](result)
	if err != nil {
		return tool.Receipt{}, err
	}
	refusal.Message = fmt.Sprintf("%q: %q", refusal.Code, refusal.Message)
	return tool.Receipt{}, &refusal
}
