package runner_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"strings"

	"github.com/earshot-mcp/earshot/core/runner"
	"github.com/earshot-mcp/earshot/core/tool"
)

// shouter is the smallest Agent.
type shouter struct{}

func (shouter) Describe() string { return "It shouts, and asks for nothing." }

func (shouter) Run(_ context.Context, turn runner.Turn, _ runner.Watcher) (runner.Answer, error) {
	return runner.Answer{Text: strings.ToUpper(turn.Prompt)}, nil
}

// printer stands in for a server's tools. A program gets those from mcpclient.
type printer struct {
	tool.AttachmentReader
	done func()
}

func (printer) Context(context.Context, tool.ContextRequest) (tool.Conversation, error) {
	return tool.Conversation{}, nil
}

func (p printer) Say(_ context.Context, request tool.SayRequest) (tool.Receipt, error) {
	fmt.Printf("%s to %s: %s\n", request.Kind, request.EventID, request.Content)
	p.done()
	return tool.Receipt{Status: tool.Sent}, nil
}

// An agent of your own needs two methods. The runner takes events from a Journal, here one in memory, and replies.
func Example() {
	journal := newMemory()
	journal.add(tool.DMEvent, "event-1", []byte(`{"message_id":"3","channel_id":"2","author_id":"1","text":"hello"}`))

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	err := runner.Run(ctx, runner.Config{
		Journal: journal, Tools: printer{done: stop}, Agent: shouter{}, Log: log.New(io.Discard, "", 0),
	})
	fmt.Println(err)
	// Output:
	// reply to event-1: HELLO
	// context canceled
}
