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

	subscribeFormat = `{"jsonrpc":"2.0","id":1,"method":"events/subscribe","params":{"name":"message.created","arguments":{},
		"delivery":{"mode":"webhook","url":%q,"secret":%q},"_meta":{
		"io.modelcontextprotocol/protocolVersion":"2026-07-28",
		"io.modelcontextprotocol/clientInfo":{"name":"bench","version":"1"},
		"io.modelcontextprotocol/clientCapabilities":{"extensions":{"io.modelcontextprotocol/events":{}}}}}}`
)

// subscribe makes or refreshes the lane's subscription at an MCP endpoint.
func subscribe(ctx context.Context, endpoint string, l *lane) error {
	body := fmt.Sprintf(subscribeFormat, l.url()+"/hook", string(l.secret))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + bearer}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"events/subscribe"}, "Mcp-Name": {"message.created"},
	}
	answer, err := fetch(request)
	if err == nil && !strings.Contains(answer, `"refreshBefore"`) {
		err = fmt.Errorf("events/subscribe was refused: %s", answer)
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
