package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/signature"
	"github.com/earshot-mcp/earshot/core/tool"
)

// agent stands in for an AI agent: it subscribes, and answers each DM by quoting it.
type agent struct {
	url, token string
	secret     signature.Secret
	receiver   *httptest.Server
	events     chan protocol.Envelope
}

func subscribe(ctx context.Context, url, token string) (*agent, error) {
	secret, err := signature.NewSecret(rand.Reader)
	if err != nil {
		return nil, err
	}
	a := &agent{url: url, token: token, secret: secret, events: make(chan protocol.Envelope, 1)}
	a.receiver = httptest.NewServer(a)
	_, err = call[protocol.SubscribeResult](ctx, a, "events/subscribe", protocol.SubscribeParams{
		Name: tool.DMEvent, Delivery: protocol.Delivery{Mode: protocol.Webhook, URL: a.receiver.URL, Secret: string(secret)},
	})
	return a, err
}

func (a *agent) close() { a.receiver.Close() }

func (a *agent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(io.LimitReader(r.Body, protocol.MaxBody))
	headers := signature.Headers{ID: r.Header.Get("webhook-id"), Timestamp: r.Header.Get("webhook-timestamp"), Signature: r.Header.Get("webhook-signature")}
	var envelope protocol.Envelope
	switch {
	case signature.Verify(a.secret, headers, body, time.Now()) != nil || json.Unmarshal(body, &envelope) != nil:
		w.WriteHeader(http.StatusUnauthorized)
	case envelope.EventID == "":
		_, _ = w.Write(body) // echoes the challenge
	default:
		a.events <- envelope
	}
}

// answerNext waits for an event, calls delivered, and answers.
func (a *agent) answerNext(ctx context.Context, delivered func()) (tool.Receipt, error) {
	var envelope protocol.Envelope
	select {
	case envelope = <-a.events:
	case <-ctx.Done():
		return tool.Receipt{}, fmt.Errorf("wait for the webhook: %w", ctx.Err())
	}
	delivered()
	var dm inbox.Payload
	if err := json.Unmarshal(envelope.Data, &dm); err != nil {
		return tool.Receipt{}, err
	}
	type toolCall struct {
		Name      string            `json:"name"`
		Arguments tool.ReplyRequest `json:"arguments"`
	}
	result, err := call[struct{ StructuredContent tool.Receipt }](ctx, a, "tools/call",
		toolCall{"events_dm_reply", tool.ReplyRequest{EventID: envelope.EventID, Content: "You said: " + dm.Text}})
	return result.StructuredContent, err
}

func call[R, P any](ctx context.Context, a *agent, method string, params P) (R, error) {
	var answer struct {
		Result R
		Error  *protocol.WireError
	}
	encoded, err := json.Marshal(params)
	if err != nil {
		return answer.Result, err
	}
	body := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, encoded)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url, bytes.NewReader(body))
	if err != nil {
		return answer.Result, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + a.token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer.Result, err
	}
	defer response.Body.Close()
	if err = json.NewDecoder(response.Body).Decode(&answer); err == nil && answer.Error != nil {
		err = fmt.Errorf("%s: %s", method, answer.Error.Message)
	}
	return answer.Result, err
}
