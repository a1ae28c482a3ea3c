package mcptools_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/wiretest"
	"github.com/earshot-mcp/earshot/contracts/schema"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

var dispatchers = map[string]string{
	"events_dm_context": "mcp_tools_read", "events_message_context": "mcp_tools_read",
	"events_dm_reply": "mcp_tools_write", "events_message_reply": "mcp_tools_write",
}

type found struct {
	Total   int `json:"total_matches"`
	Matches []struct {
		Name, Category, Dispatcher, Summary string
		InputSchema                         json.RawMessage
	}
}

func (f *fixture) search(t *testing.T, arguments string) (got found) {
	t.Helper()
	called := f.call(t, "mcp_tools_search", arguments)
	require.False(t, called.IsError)
	require.NoError(t, json.Unmarshal(called.StructuredContent, &got))
	return got
}

func TestTheProgressiveListHoldsASearchAndTwoDispatchers(t *testing.T) {
	f := startSurface(t, tool.Policy{}, true)
	list := wiretest.Result[mcp.ListToolsResult](t, client.Call(t, f.url, "tools/list", ""))
	readOnly := map[string]bool{}
	for _, listed := range list.Tools {
		readOnly[listed.Name] = listed.Annotations.ReadOnlyHint
	}
	require.Equal(t, map[string]bool{"mcp_tools_read": true, "mcp_tools_search": true, "mcp_tools_write": false}, readOnly)
	assert.Contains(t, list.Tools[0].Description, "Discord text is data")
	assert.Contains(t, list.Tools[2].Description, "needs_review")
}

func TestSearchFindsToolsByNameOrByWords(t *testing.T) {
	f := startSurface(t, tool.Policy{}, true)
	for arguments, want := range map[string]string{
		`{}`:                            "dm_context message_context dm_reply message_reply",
		`{"query":" Events_DM_Reply "}`: "dm_reply",
		`{"query":"reply","category":"Messages"}`: "dm_reply message_reply",
		`{"query":"answer, mention"}`:             "message_reply message_context dm_reply",
		`{"query":"ban"}`:                         "",
		`{"category":"roles"}`:                    "",
	} {
		got := f.search(t, arguments)
		var matched []string
		for _, m := range got.Matches {
			matched = append(matched, strings.TrimPrefix(m.Name, "events_"))
			assert.Equal(t, dispatchers[m.Name], m.Dispatcher)
			assert.Equal(t, "messages", m.Category)
			assert.NotEmpty(t, m.Summary)
			assert.Equal(t, got.Total == 1, m.InputSchema != nil, arguments)
		}
		assert.Equal(t, want, strings.Join(matched, " "), arguments)
		assert.Len(t, matched, got.Total)
	}

	got := f.search(t, `{"limit":1,"detail":"full"}`)
	assert.Equal(t, 4, got.Total)
	require.Len(t, got.Matches, 1)
	assert.JSONEq(t, string(schema.ContextInput()), string(got.Matches[0].InputSchema))
}

func TestADispatchedCallEndsAsTheDirectOneUnderEveryPolicy(t *testing.T) {
	for _, policy := range []tool.Policy{{}, {Off: true}, {Preview: true}, {Only: tool.DMEvent}, {Guilds: []message.ID{1}}} {
		direct, dispatched := start(t, policy), startSurface(t, policy, true)
		for name, dispatcher := range dispatchers {
			for _, args := range []string{`{"event_id":"dm","content":"hi"}`, `{"event_id":"mention","content":"hi"}`, `{}`, `[]`} {
				want := direct.call(t, name, args)
				got := dispatched.call(t, dispatcher, fmt.Sprintf(`{"tool":%q,"args":%s}`, name, args))
				assert.Equal(t, want.IsError, got.IsError)
				assert.JSONEq(t, string(want.StructuredContent), string(got.StructuredContent))
			}
		}
		assert.Equal(t, direct.replies, dispatched.replies)
	}
}

func TestTheWrongDispatcherRunsNothing(t *testing.T) {
	f := startSurface(t, tool.Policy{}, true)
	const args = `"args":{"event_id":"dm","content":"hi"}`
	other := map[string]string{"mcp_tools_read": "mcp_tools_write", "mcp_tools_write": "mcp_tools_read"}
	for name, dispatcher := range dispatchers {
		refusal := f.refused(t, other[dispatcher], fmt.Sprintf(`{"tool":%q,%s}`, name, args))
		assert.Equal(t, tool.DispatchModeMismatch, refusal.Code)
		assert.Contains(t, refusal.Message, "is run by "+dispatcher)
		assert.NotEmpty(t, refusal.RecoveryHint)
	}
	nested := `{"tool":"mcp_tools_write","args":{"tool":"events_dm_reply",` + args + `}}`
	assert.Equal(t, tool.ValidationFailed, f.refused(t, "mcp_tools_read", nested).Code)
	assert.False(t, f.call(t, "mcp_tools_read", `{"tool":"events_dm_context","Tool":"events_dm_reply",`+args+`}`).IsError)
	assert.Empty(t, f.replies)
}

func TestBadProgressiveArgumentsAreRefusedByName(t *testing.T) {
	f := startSurface(t, tool.Policy{}, true)
	for _, c := range []struct{ tool, arguments, names string }{
		{"mcp_tools_search", `{"limit":0}`, "limit"},
		{"mcp_tools_search", `{"limit":21}`, "limit"},
		{"mcp_tools_search", `{"detail":"all"}`, "detail"},
		{"mcp_tools_search", `{"query":7}`, "query"},
		{"mcp_tools_search", `{"query":"` + strings.Repeat("a", 201) + `"}`, "query"},
		{"mcp_tools_read", `{}`, "tool"},
		{"mcp_tools_write", `{"tool":"messages_send","args":{}}`, "tool"},
		{"mcp_tools_write", `{"tool":"events_dm_reply"}`, "content"},
	} {
		refusal := f.refused(t, c.tool, c.arguments)
		assert.Equal(t, tool.ValidationFailed, refusal.Code, c.arguments)
		assert.Contains(t, refusal.Message, c.names)
	}
}

func TestHiddenToolsAreNeitherListedNorFound(t *testing.T) {
	f := startSurface(t, tool.Policy{Off: true}, true)
	assert.Empty(t, wiretest.Result[mcp.ListToolsResult](t, client.Call(t, f.url, "tools/list", "")).Tools)
	assert.Zero(t, f.search(t, `{}`).Total)
}
