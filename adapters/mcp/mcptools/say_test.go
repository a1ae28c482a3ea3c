package mcptools_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/wiretest"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcphttp"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcptools"
	"github.com/earshot-mcp/earshot/contracts/schema"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

// speaker records what is said, and the paths that are opened.
type speaker struct {
	fixture
	said   []tool.SayRequest
	opened []string
}

func (s *speaker) Say(_ context.Context, request tool.SayRequest) (tool.Receipt, error) {
	s.said = append(s.said, request)
	return tool.Receipt{Status: tool.Pending, MessageIDs: []message.ID{}}, nil
}

var disk = fstest.MapFS{"out/a.log": {Data: []byte("log")}, "out/most": {Data: make([]byte, tool.MaxFileBytes)}}

func (s *speaker) Open(path string) (fs.File, error) {
	s.opened = append(s.opened, path)
	return disk.Open(path)
}

func startSpeaker(t *testing.T, policy tool.Policy, progressive bool) *speaker {
	s, server := &speaker{}, mcp.NewServer(wiretest.Implementation, nil)
	mcptools.Add(server, mcptools.Config{Backend: policy.Guard(s), Features: policy.Features, Progressive: progressive, Folders: s})
	s.url = wiretest.Listen(t, mcphttp.Handler(server, mcphttp.Config{}))
	return s
}

// say returns the refusal, which is zero if there is none.
func (s *speaker) say(t *testing.T, name, arguments string) (refusal tool.Refusal) {
	got := wiretest.Result[result](t, client.Call(t, s.url, "tools/call", fmt.Sprintf(`"name":%q,"arguments":%s`, name, arguments), name))
	require.NoError(t, wiretest.Validate(t, schema.SayOutput(), got.StructuredContent))
	require.NoError(t, json.Unmarshal(got.StructuredContent, &refusal))
	return refusal
}

type listedTool struct {
	Name, Description string
	InputSchema       struct{ Properties map[string]json.RawMessage }
}

func (s *speaker) list(t *testing.T) map[string]listedTool {
	tools := map[string]listedTool{}
	for _, listed := range wiretest.Result[struct{ Tools []listedTool }](t, client.Call(t, s.url, "tools/list", "")).Tools {
		assert.Less(t, len(listed.Description), 2000, listed.Name)
		tools[listed.Name] = listed
	}
	return tools
}

func TestEachFeatureListsItsToolsAndNoDescriptionNamesAnother(t *testing.T) {
	added := map[feature.Set][]string{
		0: nil, feature.Media: {"events_message_attachment"}, feature.Updates: {"events_message_post", "events_message_progress"},
		feature.Ask: {"events_message_ask"}, feature.Notify: {"events_dm_notify"},
	}
	all := slices.Concat(slices.Collect(maps.Values(added))...)
	added[feature.All()] = all
	for features, more := range added {
		tools := startSpeaker(t, tool.Policy{Features: features}, false).list(t)
		assert.ElementsMatch(t, slices.Concat(names, more), slices.Collect(maps.Keys(tools)))
		write := startSpeaker(t, tool.Policy{Features: features}, true).list(t)["mcp_tools_write"]
		for _, name := range all {
			want := slices.Contains(more, name) && name != "events_message_attachment"
			assert.Equal(t, want, strings.Contains(tools["events_dm_reply"].Description, name), name)
			assert.Equal(t, want, strings.Contains(write.Description, name), name)
		}
		for name, listed := range tools {
			takes := slices.Contains([]string{"events_dm_reply", "events_message_reply", "events_message_post", "events_dm_notify"}, name)
			assert.Equal(t, takes && features.Has(feature.Media), listed.InputSchema.Properties["files"] != nil, name)
			assert.Equal(t, listed.InputSchema.Properties["key"] != nil, strings.Contains(listed.Description, "same key"), name)
		}
	}
}

func TestEachToolPassesOnItsOwnArgumentsOnBothSurfaces(t *testing.T) {
	const all = `{"kind":"reply","event_id":"dm","key":"k","content":"hi","Content":"no","channel_id":"9","choices":["a","b"],"wait_seconds":0}`
	s := startSpeaker(t, tool.Policy{Features: feature.All()}, true)
	for name, want := range map[string]tool.SayRequest{
		"events_message_post":     {Kind: tool.Post, EventID: "dm", Key: "k", Content: "hi"},
		"events_message_progress": {Kind: tool.Progress, EventID: "dm", Content: "hi"},
		"events_message_ask":      {Kind: tool.Ask, EventID: "dm", Key: "k", Content: "hi", Choices: []string{"a", "b"}, WaitSeconds: new(0.0)},
		"events_dm_notify":        {Kind: tool.Notify, Key: "k", Content: "hi"},
	} {
		s.said = nil
		dispatched := fmt.Sprintf(`{"tool":%q,"args":%s}`, name, all)
		assert.Zero(t, s.say(t, name, all))
		assert.Zero(t, s.say(t, "mcp_tools_write", dispatched))
		assert.Equal(t, tool.DispatchModeMismatch, s.say(t, "mcp_tools_read", dispatched).Code)
		assert.Equal(t, []tool.SayRequest{want, want}, s.said)
		assert.Equal(t, tool.ScopeRejected, startSpeaker(t, tool.Policy{}, false).say(t, name, all).Code)
	}
}

func TestWrongChoicesAreToldWhatTheyShouldBe(t *testing.T) {
	s := startSpeaker(t, tool.Policy{Features: feature.Ask}, false)
	for _, choices := range []string{`"a,b"`, `[1,2]`, `[{"label":"a"},{"label":"b"}]`} {
		refusal := s.say(t, "events_message_ask", `{"key":"k","content":"q","choices":`+choices+`}`)
		assert.Equal(t, "choices must be an array of strings", refusal.Message, choices)
	}
}

func TestFilesArriveByteForByte(t *testing.T) {
	s := startSpeaker(t, tool.Policy{Features: feature.Media}, false)
	require.Zero(t, s.say(t, "events_dm_reply", `{"event_id":"dm","files":[{"name":"t","text":"é\r\n\u0000"},{"name":"e","text":""},
		{"name":"b","base64":"+/+/\r\n/w==\n","path":null},{"name":"u","base64":"-_-__w"},{"path":"out/a.log"},{"path":"out/a.log","name":"n"}]}`))
	binary := []byte{0xfb, 0xff, 0xbf, 0xff}
	assert.Equal(t, []message.File{
		{Name: "t", Data: []byte("é\r\n\x00")}, {Name: "e", Data: []byte{}}, {Name: "b", Data: binary}, {Name: "u", Data: binary},
		{Name: "a.log", Data: []byte("log")}, {Name: "n", Data: []byte("log")},
	}, s.said[0].Files)
	assert.Zero(t, s.say(t, "events_dm_reply", `{"event_id":"dm","files":[{"path":"out/most"}]}`))
}

func TestFilesAreTakenAsModelsWriteThem(t *testing.T) {
	s := startSpeaker(t, tool.Policy{Features: feature.Media}, false)
	require.Zero(t, s.say(t, "events_dm_reply", `{"event_id":"dm","files":[{"name":"d","base64":"data:text/plain;charset=utf-8;base64,aGk="},
		{"name":"t","text":"hi","base64":"","path":""},{"name":"","text":"","base64":"","path":"out/a.log"}]}`))
	assert.Equal(t, []message.File{
		{Name: "d", Data: []byte("hi")}, {Name: "t", Data: []byte("hi")}, {Name: "a.log", Data: []byte("log")},
	}, s.said[0].Files)
	notBase64 := `{"event_id":"dm","files":[{"name":"d","base64":"data:text/plain,hi"}]}`
	assert.Equal(t, tool.ValidationFailed, s.say(t, "events_dm_reply", notBase64).Code)
}

func TestBadFilesSendNothing(t *testing.T) {
	s := startSpeaker(t, tool.Policy{Features: feature.All()}, false)
	for files, cause := range map[string]string{
		`"a"`: "array", `[null]`: "files[0]", `[{"name":"a"}]`: "files[0]", `[{"name":"a","text":1}]`: "files[0]",
		`[{"name":"a","text":"","base64":""}]`: "files[0]", `[{"text":"a"}]`: "name", `[{"name":"a","base64":"!!"}]`: "not base64",
		"[" + strings.Repeat(`{"path":"out/a.log"},`, 1000) + "{}]":                                          "limit is 10",
		`[{"path":"out/most"},{"name":"a","base64":"` + base64.StdEncoding.EncodeToString([]byte{1}) + `"}]`: "10 MiB",
	} {
		refusal := s.say(t, "events_message_reply", `{"event_id":"dm","content":"hi","files":`+files+`}`)
		assert.Equal(t, tool.ValidationFailed, refusal.Code, cause)
		assert.Contains(t, refusal.Message, cause)
	}
	assert.Equal(t, tool.ValidationFailed, s.say(t, "events_message_progress", `{"event_id":"dm","files":[{"name":"a","text":"a"}]}`).Code)
	assert.Equal(t, tool.ScopeRejected, s.say(t, "events_message_reply", `{"event_id":"dm","files":[{"path":"elsewhere"}]}`).Code)
	assert.Empty(t, s.said)
	assert.Empty(t, s.replies)
}

func TestARefusedCallOpensNoPath(t *testing.T) {
	for want, policy := range map[tool.Code]tool.Policy{
		tool.ValidationFailed:     {},
		tool.ScopeRejected:        {Features: feature.Media, Off: true},
		tool.GuildScopeUnresolved: {Features: feature.Media, Guilds: []message.ID{5}},
		tool.WritePreview:         {Features: feature.Media, Preview: true},
	} {
		s := startSpeaker(t, policy, false)
		for _, name := range []string{"events_dm_reply", "events_message_reply"} {
			assert.Equal(t, want, s.say(t, name, `{"event_id":"dm","content":"hi","files":[{"path":"out/a.log"}]}`).Code)
		}
		assert.Zero(t, len(s.opened)+len(s.said)+len(s.replies), want)
	}
}
