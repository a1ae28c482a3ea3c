package tool_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/earshot-mcp/earshot/core/tool"
)

// oneDM stands in for a worker whose events all come from one DM. A program uses Worker.Tools.
type oneDM struct{}

func (oneDM) Locate(context.Context, string) (tool.Origin, error) {
	return tool.Origin{Name: tool.DMEvent, Channel: 42}, nil
}

func (oneDM) Context(context.Context, tool.ContextRequest) (tool.Conversation, error) {
	return tool.Conversation{Channel: 42}, nil
}

func (oneDM) Reply(context.Context, tool.ReplyRequest) (tool.Receipt, error) {
	return tool.Receipt{Status: tool.Sent, Channel: 42}, nil
}

// A policy narrows a backend. This one shows each reply to the agent, and sends none.
func ExamplePolicy_Guard() {
	tools := tool.Policy{Preview: true}.Guard(oneDM{})

	_, err := tools.Reply(context.Background(), tool.ReplyRequest{EventID: "event-1", Content: "It is noon."})
	if refusal, ok := errors.AsType[*tool.Refusal](err); ok {
		fmt.Println(refusal.Code, refusal.Preview.Channel, refusal.Preview.Content)
	}
	// Output: WRITE_PREVIEW 42 It is noon.
}
