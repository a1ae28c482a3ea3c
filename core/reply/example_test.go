package reply_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/examplestore"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
)

// printer stands in for Discord: it prints what is sent, and has no history. A program uses discord.New.
type printer struct{}

func (printer) Send(_ context.Context, m message.Outgoing) (message.ID, error) {
	fmt.Println("Discord got:", m.Text)
	return m.Answers + 1, nil
}

func (printer) After(context.Context, message.ID, message.ID) ([]message.Message, error) {
	return nil, nil
}
func (printer) Latest(context.Context, message.ID, int) ([]message.Message, error) { return nil, nil }

// An event is answered once, however often the agent asks.
func ExampleLedger_Reply() {
	ctx := context.Background()
	ledger := reply.NewLedger(reply.Config{
		Store:  examplestore.New(), // a program uses sqlite.Open
		Sender: printer{}, History: printer{}, Clock: clock.System{}, Bot: 1, Worker: "run-1",
	})
	defer ledger.Close()
	question := reply.Question{EventID: "event-1", Position: 1, Channel: 2, Message: message.IDBefore(time.Now())}

	for range 2 {
		receipt, err := ledger.Reply(ctx, question, "It is noon.")
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("status:", receipt.Status)
	}
	_, err := ledger.Reply(ctx, question, "No, it is one.")
	fmt.Println("another text is refused:", errors.Is(err, tool.ReplyChanged))
	// Output:
	// Discord got: It is noon.
	// status: sent
	// status: sent
	// another text is refused: true
}
