package acceptance

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"
)

// object is JSON as a stranger to our types would write it.
type object = map[string]any

// The _meta of a request on revision 2026-07-28, in each dialect.
var (
	draft = meta(object{})
	sep   = meta(object{"extensions": object{"io.modelcontextprotocol/events": object{}}})
)

func meta(capabilities object) object {
	return object{
		"io.modelcontextprotocol/protocolVersion":    "2026-07-28",
		"io.modelcontextprotocol/clientInfo":         object{"name": "test", "version": "1"},
		"io.modelcontextprotocol/clientCapabilities": capabilities,
	}
}

type answer struct {
	Result json.RawMessage
	Error  struct {
		Code    int
		Message string
		Data    object
	}
}

func (w *world) frame(method string, params object) string {
	if params["_meta"] == nil {
		params["_meta"] = draft
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, must(json.Marshal(params))(w))
}

func (w *world) request(method string, params object) *http.Request {
	request := must(http.NewRequestWithContext(w.ctx, http.MethodPost, w.url, strings.NewReader(w.frame(method, params))))(w)
	request.Header = http.Header{
		"Authorization": {"Bearer " + bearer}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {method},
	}
	if name, ok := params["name"].(string); ok {
		request.Header.Set("Mcp-Name", name)
	}
	return request
}

func (w *world) do(request *http.Request) (status int, body []byte) {
	response := must(http.DefaultClient.Do(request))(w)
	defer response.Body.Close()
	return response.StatusCode, must(io.ReadAll(response.Body))(w)
}

func (w *world) call(method string, params object) answer {
	_, body := w.do(w.request(method, params))
	return decode[answer](w, body)
}

func decode[T any](w *world, text []byte) (value T) {
	w.Helper()
	require.NoError(w, json.Unmarshal(text, &value), "%s", text)
	return value
}

func result[T any](w *world, method string, params object) T {
	w.Helper()
	answer := w.call(method, params)
	require.Zero(w, answer.Error)
	return decode[T](w, answer.Result)
}

// toolResult is the members of all structured results and refusals.
type toolResult struct {
	Status     string
	MessageID  string   `json:"message_id"`
	MessageIDs []string `json:"message_ids"`
	ChannelID  string   `json:"channel_id"`
	Reconciled bool
	Reason     string
	Messages   []struct{ Text string }

	Code      string
	Message   string
	Retriable bool
	Preview   struct{ Content string }
}

func (w *world) tool(name string, arguments object) toolResult {
	w.Helper()
	called := result[struct {
		StructuredContent toolResult
		IsError           bool
	}](w, "tools/call", object{"name": name, "arguments": arguments})
	require.Equal(w, called.StructuredContent.Code != "", called.IsError)
	return called.StructuredContent
}

func (w *world) reply(eventID, content string) toolResult {
	w.Helper()
	return w.tool("events_message_reply", object{"event_id": eventID, "content": content})
}

// names returns the names that events/list or tools/list gives.
func (w *world) names(what string) (names []string) {
	listed := result[struct{ Events, Tools []struct{ Name string } }](w, what+"/list", object{})
	for _, item := range append(listed.Events, listed.Tools...) {
		names = append(names, item.Name)
	}
	return names
}
