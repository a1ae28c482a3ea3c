package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const (
	bearer = "a-token-for-loopback-and-the-benchmark-only"

	callFormat = `{"jsonrpc":"2.0","id":1,"method":%q,"params":{"name":%q,%s,"_meta":{
		"io.modelcontextprotocol/protocolVersion":"2026-07-28",
		"io.modelcontextprotocol/clientInfo":{"name":"bench","version":"1"},
		"io.modelcontextprotocol/clientCapabilities":{"extensions":{"io.modelcontextprotocol/events":{}}}}}}`
)

// subscribe makes or refreshes the lane's subscription at an MCP endpoint.
func subscribe(ctx context.Context, endpoint string, l *lane) error {
	params := fmt.Sprintf(`"arguments":{},"delivery":{"mode":"webhook","url":%q,"secret":%q}`, l.url()+"/hook", string(l.secret))
	return call(ctx, endpoint, "events/subscribe", "message.created", params, `"refreshBefore"`)
}

// reply answers an event with a text of plain ASCII.
func reply(ctx context.Context, endpoint, event, text string) error {
	params := fmt.Sprintf(`"arguments":{"event_id":%q,"content":%q}`, event, text)
	return call(ctx, endpoint, "tools/call", "events_message_reply", params, `"status":"sent"`)
}

// call fails unless the answer holds the sign of success.
func call(ctx context.Context, endpoint, method, name, params, success string) error {
	body := fmt.Sprintf(callFormat, method, name, params)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + bearer}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {method}, "Mcp-Name": {name},
	}
	answer, err := fetch(request)
	if err == nil && !strings.Contains(answer, success) {
		err = fmt.Errorf("%s was refused: %s", method, answer)
	}
	return err
}

func fetch(request *http.Request) (string, error) {
	request.Close = true // an open connection would count towards the contestant's memory and goroutines
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
