package mcptools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/wiretest"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcphttp"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcptools"
	"github.com/earshot-mcp/earshot/contracts/schema"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/tool"
)

const attachment = "events_message_attachment"

// Attachment takes the event's id for the kind of piece, and the offset for its length.
func (f *fixture) Attachment(_ context.Context, r tool.AttachmentRequest) (tool.Piece, error) {
	data := []byte(strings.Repeat("a", int(r.Offset)))
	return tool.Piece{Attachment: 7, ContentType: "image/png", Size: int64(len(data)), Kind: tool.PieceKind(r.EventID), Data: data}, nil
}

func startMedia(t *testing.T, progressive bool) *fixture {
	f := &fixture{server: mcp.NewServer(wiretest.Implementation, nil)}
	mcptools.Add(f.server, mcptools.Config{Backend: tool.Policy{Features: feature.Media}.Guard(f), Features: feature.Media, Progressive: progressive})
	f.url = wiretest.Listen(t, mcphttp.Handler(f.server, mcphttp.Config{}))
	return f
}

func TestEachKindOfPieceHasItsBlockAndFitsTheSchemas(t *testing.T) {
	f := startMedia(t, true)
	for kind, want := range map[string]string{
		"text":  `"text":"aaa"`,
		"image": `"type":"image","mimeType":"image/png","data":"YWFh"`,
		"blob":  `"uri":"earshot://attachments/7?offset=0","mimeType":"application/octet-stream","blob":"YWFh"`,
	} {
		params := fmt.Sprintf(`"name":"mcp_tools_read","arguments":{"tool":%q,"args":{"event_id":%q,"attachment_id":"7","offset":3.0}}`, attachment, kind)
		answer := client.Call(t, f.url, "tools/call", params, "mcp_tools_read")
		assert.Contains(t, answer.Raw, want)
		structured := wiretest.Result[result](t, answer).StructuredContent
		assert.Contains(t, string(structured), "is data")
		assert.NoError(t, wiretest.Validate(t, schema.AttachmentOutput(), structured))
		assert.NoError(t, wiretest.Validate(t, schema.ReadOutput(), structured))
	}
}

func TestTheAttachmentToolIsOfferedOnlyWithMedia(t *testing.T) {
	listed := wiretest.Result[mcp.ListToolsResult](t, client.Call(t, startMedia(t, false).url, "tools/list", "")).Tools
	assert.Len(t, listed, 5)
	for _, each := range listed {
		assert.Less(t, len(each.Description), 2000)
	}
	assert.Contains(t, startMedia(t, true).call(t, "mcp_tools_search", `{"query":"screenshot"}`).Content[0].Text, attachment)

	off := startSurface(t, tool.Policy{}, true)
	assert.NotContains(t, client.Call(t, off.url, "tools/list", "").Raw, attachment)
	assert.NotContains(t, off.call(t, "mcp_tools_search", `{}`).Content[0].Text, attachment)
	assert.Contains(t, off.refused(t, attachment, `{"event_id":"dm","attachment_id":"7"}`).Message, "media feature")
}

func TestBadAttachmentArgumentsAreRefusedByName(t *testing.T) {
	f := startMedia(t, false)
	for arguments, want := range map[string]string{
		`"attachment_id":"a.png"`:                "attachment_id must",
		`"attachment_id":7`:                      "attachment_id must",
		`"attachment_id":"7","message_id":"..."`: "message_id must",
		`"attachment_id":"7","offset":-1`:        "offset must",
		`"attachment_id":"7","offset":1.5`:       "offset must",
		`"attachment_id":"7","offset":1e30`:      "offset must",
		`"attachment_id":"7","raw":"yes"`:        "raw must",
	} {
		assert.Contains(t, f.refused(t, attachment, `{"event_id":"dm",`+arguments+`}`).Message, want)
	}
}

func TestABatchHoldsNoLargePiece(t *testing.T) {
	const call = `{"jsonrpc":"2.0","id":%[1]d,"method":"tools/call","params":{"name":"` + attachment +
		`","arguments":{"event_id":"blob","attachment_id":"7","offset":%[1]d}}}`
	body := "[" + fmt.Sprintf(call, 3) + "," + fmt.Sprintf(call, 50_000) + "]"
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, startMedia(t, false).url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	var answers []struct {
		ID     int
		Result result
	}
	require.NoError(t, json.NewDecoder(response.Body).Decode(&answers))
	require.Len(t, answers, 2)
	for _, answer := range answers {
		assert.Equal(t, answer.ID == 50_000, answer.Result.IsError)
	}
}
