package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/adapters/webhook"
	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/tool"
)

// agent stands in for an AI agent: it subscribes, and answers each DM by quoting it.
type agent struct {
	server   *mcpclient.Client
	receiver *httptest.Server
	events   chan client.Event
}

func subscribe(ctx context.Context, url, token string) (*agent, error) {
	store := memstore.NewClient()
	server, err := mcpclient.Connect(ctx, mcpclient.Config{URL: url, Token: token, Store: store, AllowLoopback: true})
	if err != nil {
		return nil, err
	}
	a := &agent{server: server, events: make(chan client.Event, 1)}
	a.receiver = httptest.NewServer(webhook.NewHandler(client.Receiver{Store: store, OnEvent: a.take}))
	if _, err := server.Subscribe(ctx, client.Request{Name: tool.DMEvent, URL: a.receiver.URL}); err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

func (a *agent) close() {
	_ = a.server.Close() // the demo is over either way
	a.receiver.Close()
}

func (a *agent) take(ctx context.Context, _ client.Subscription, e client.Event) error {
	select {
	case a.events <- e:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// answerNext waits for an event, calls delivered, and answers.
func (a *agent) answerNext(ctx context.Context, delivered func()) (receipt tool.Receipt, err error) {
	var e client.Event
	select {
	case e = <-a.events:
	case <-ctx.Done():
		return receipt, fmt.Errorf("wait for the webhook: %w", ctx.Err())
	}
	delivered()
	var dm inbox.Payload
	if err := json.Unmarshal(e.Data, &dm); err != nil {
		return receipt, err
	}
	result, err := a.server.CallTool(ctx, &mcp.CallToolParams{
		Name: "events_dm_reply", Arguments: tool.ReplyRequest{EventID: e.ID, Content: "You said: " + dm.Text},
	})
	if err != nil {
		return receipt, err
	}
	if result.IsError {
		return receipt, fmt.Errorf("the reply was refused: %v", result.StructuredContent)
	}
	return mcpclient.Structured[tool.Receipt](result)
}
