package mcpevents_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/wiretest"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpevents"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpstdio"
	"github.com/earshot-mcp/earshot/contracts/schema"
	"github.com/earshot-mcp/earshot/core/protocol"
)

func TestAttachNeedsEvents(t *testing.T) {
	assert.ErrorContains(t, mcpevents.Attach(mcp.NewServer(wiretest.Implementation, nil), mcpevents.Config{}), "Events is required")
}

func TestBothCapabilitiesAreAdvertisedBesideTheServersOwn(t *testing.T) {
	const want = `{"events":{},"extensions":{"example/other":{},"io.modelcontextprotocol/events":{}}}`
	f := start(t)
	discovered := wiretest.Result[map[string]json.RawMessage](t, draft.Call(t, f.url, "server/discover", ""))
	assert.JSONEq(t, want, string(discovered["capabilities"]))
	assert.JSONEq(t, `"complete"`, string(discovered["resultType"]))

	for _, revision := range wiretest.Revisions[1:] {
		client := wiretest.Client{Revision: revision}
		initialized := wiretest.Result[map[string]json.RawMessage](t, client.Post(t, f.url, "initialize", client.Initialize()))
		assert.JSONEq(t, want, string(initialized["capabilities"]))
		assert.JSONEq(t, `"`+revision+`"`, string(initialized["protocolVersion"]))
	}
}

func TestEveryMethodAnswersInEveryRevisionAndDialect(t *testing.T) {
	results := map[string]string{
		"events/list":        `{"events":[]}`,
		"events/subscribe":   `{"id":"sub_1","refreshBefore":"2026-12-25T10:00:00.000Z","cursor":"c1","truncated":false}`,
		"events/unsubscribe": `{}`,
	}
	f := start(t)
	for _, revision := range wiretest.Revisions {
		for dialect, extension := range map[protocol.Dialect]string{protocol.Draft: "example/other", protocol.SEP: protocol.Extension} {
			for method, want := range results {
				f.callers = nil
				answer := wiretest.Client{Revision: revision, Extension: extension}.Call(t, f.url, method, valid)
				result := wiretest.Result[map[string]json.RawMessage](t, answer)
				if revision == wiretest.Stateless {
					assert.JSONEq(t, `"complete"`, string(result["resultType"]))
					delete(result, "resultType")
					delete(result, "_meta")
				}
				got, err := json.Marshal(result)
				require.NoError(t, err)
				assert.JSONEq(t, want, string(got), revision)
				assert.Equal(t, []protocol.Caller{{Principal: "owner", Dialect: dialect}}, f.callers, revision)
			}
		}
	}
}

func TestParamsReachTheEventsUnchanged(t *testing.T) {
	f := start(t)
	members := valid + `,"arguments":{"author_id":"7"},"cursor":"c0","maxAgeMs":0,"ttlMs":1500`
	sep.Call(t, f.url, "events/subscribe", members)
	sep.Call(t, f.url, "events/unsubscribe", members)

	where := protocol.Delivery{Mode: "webhook", URL: "https://agent.example/private-path", Secret: secret}
	arguments := json.RawMessage(`{"author_id":"7"}`)
	assert.Equal(t, protocol.SubscribeParams{
		Name: "message.created", Arguments: arguments, Delivery: where, Cursor: new("c0"), MaxAgeMs: new(0.0), TTLMs: new(1500.0),
	}, f.subscribed)
	assert.Equal(t, protocol.UnsubscribeParams{Name: "message.created", Arguments: arguments, Delivery: where}, f.unsubscribed)
}

func TestMissingParamsCountAsAnEmptyObject(t *testing.T) {
	f := start(t)
	for _, method := range []string{"events/list", "events/subscribe", "events/unsubscribe"} {
		for _, params := range []string{"", `,"params":null`} {
			answer := older.Post(t, f.url, method, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q%s}`, method, params))
			assert.Nil(t, answer.Error, answer.Raw)
		}
	}
	assert.Len(t, f.callers, 6)
}

func TestBadParamsAreNamedAndNeverQuoted(t *testing.T) {
	f := start(t)
	for params, want := range map[string]string{
		`{` + valid + `,"ttlMs":"soon"}`:             "ttlMs must be a number",
		`{"name":7,` + delivery + `}`:                "name must be a string",
		`{"delivery":{"secret":["` + secret + `"]}}`: "delivery.secret must be a string",
		`["` + secret + `"]`:                         "params must be a JSON object",
		`{"delivery":{"secret":` + secret + `}}`:     "the request is not valid JSON",
	} {
		answer := older.Post(t, f.url, "events/subscribe", `{"jsonrpc":"2.0","id":1,"method":"events/subscribe","params":`+params+`}`)
		require.NotNil(t, answer.Error, params)
		assert.Equal(t, want, answer.Error.Message)
		assert.NotContains(t, answer.Raw, "whsec_")
	}
	assert.Empty(t, f.callers)
	assert.NotContains(t, f.log.String(), "whsec_")
	assert.NotContains(t, f.log.String(), "private-path")
}

func TestRefusalsHaveTheDialectsCodeAndKeepTheirData(t *testing.T) {
	f := start(t)
	for _, c := range []struct {
		refusal    *protocol.Error
		draft, sep int64
		data       string
	}{
		{protocol.InvalidParams.Errorf("bad"), -32602, -32602, ""},
		{protocol.UnknownEvent(), -32011, -32023, `{"kind":"event"}`},
		{protocol.Forbidden.Errorf("no"), -32012, -32024, ""},
		{protocol.ResourceExhausted.Errorf("full").With(protocol.ErrorData{Limit: "recipients", Max: 1}), -32013, -32025, `{"limit":"recipients","max":1}`},
		{protocol.CallbackEndpoint.Errorf("slow").With(protocol.ErrorData{Reason: protocol.Timeout}), -32015, -32027, `{"reason":"timeout"}`},
	} {
		f.fail = func() error { return fmt.Errorf("wrapped: %w", c.refusal) }
		for client, code := range map[wiretest.Client]int64{draft: c.draft, older: c.draft, sep: c.sep} {
			got := client.Call(t, f.url, "events/subscribe", valid).Error
			require.NotNil(t, got)
			assert.Equal(t, code, got.Code)
			assert.Equal(t, c.refusal.Message, got.Message)
			assert.Equal(t, c.data, string(got.Data))
		}
	}
}

func TestFaultsAndPanicsGoToTheLogAndNotToTheClient(t *testing.T) {
	for _, fail := range []func() error{
		func() error { return errors.New("the disk is full") },
		func() error { panic("the disk is full") },
	} {
		f := start(t)
		f.fail = fail
		answer := sep.Call(t, f.url, "events/subscribe", valid)
		require.NotNil(t, answer.Error)
		assert.EqualValues(t, -32603, answer.Error.Code)
		assert.NotContains(t, answer.Raw, "disk")
		assert.Contains(t, f.log.String(), "the disk is full")
		assert.NotContains(t, f.log.String(), "whsec_")
	}
}

func TestTheNameHeaderMayBeAbsentButNotWrong(t *testing.T) {
	for _, client := range []wiretest.Client{draft, sep, older} {
		for _, method := range []string{"events/subscribe", "events/unsubscribe"} {
			f := start(t)
			answer := client.Call(t, f.url, method, valid, "message.mentioned")
			assert.Equal(t, http.StatusBadRequest, answer.Status)
			require.NotNil(t, answer.Error)
			assert.EqualValues(t, -32020, answer.Error.Code)
			assert.Empty(t, f.callers)

			for _, names := range [][]string{nil, {"message.created"}, {"=?base64?bWVzc2FnZS5jcmVhdGVk?="}} {
				answer = client.Call(t, f.url, method, valid, names...)
				assert.Equal(t, http.StatusOK, answer.Status)
				assert.Nil(t, answer.Error)
			}
		}
	}
}

func TestOverStdioOnlyInitializeLendsItsDialectToLaterRequests(t *testing.T) {
	declaring := wiretest.Client{Revision: older.Revision, Extension: protocol.Extension}
	for name, c := range map[string]struct {
		first, second string
		want          protocol.Dialect
	}{
		"declared at initialize":    {declaring.Initialize(), older.Frame(1, "events/list", ""), protocol.SEP},
		"declared in the request":   {older.Initialize(), declaring.Frame(1, "events/list", ""), protocol.SEP},
		"never declared":            {older.Initialize(), older.Frame(1, "events/list", ""), protocol.Draft},
		"declared at discover only": {sep.Frame(0, "server/discover", ""), draft.Frame(1, "events/list", ""), protocol.Draft},
	} {
		f := start(t)
		require.NoError(t, mcpstdio.Serve(t.Context(), f.server, strings.NewReader(c.first+"\n"+c.second), new(bytes.Buffer)))
		assert.Equal(t, []protocol.Caller{{Principal: "owner", Dialect: c.want}}, f.callers, name)
	}
}

func TestTheSDKsOwnClientListsEvents(t *testing.T) {
	type listing struct {
		mcp.ResultBase
		Events []protocol.Definition `json:"events"`
	}
	f := start(t)
	f.catalog = schema.Events()
	client := mcp.NewClient(wiretest.Implementation, nil)
	require.NoError(t, mcp.AddSendingCustomMethod[*mcp.ParamsBase, *listing](client, "events/list"))
	session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: f.url}, nil)
	require.NoError(t, err)
	defer session.Close()
	assert.Contains(t, session.InitializeResult().Capabilities.Extensions, protocol.Extension)

	got, err := mcp.CallCustomMethod[*mcp.ParamsBase, *listing](t.Context(), session, "events/list", &mcp.ParamsBase{})
	require.NoError(t, err)
	require.Len(t, got.Events, 2)
	for i, want := range f.catalog {
		assert.Equal(t, want.Name, got.Events[i].Name)
		assert.JSONEq(t, string(want.InputSchema), string(got.Events[i].InputSchema))
		assert.JSONEq(t, string(want.PayloadSchema), string(got.Events[i].PayloadSchema))
	}
}
