package mcphttp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/wiretest"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcphttp"
)

func batchOf(n int, format string) string {
	calls := make([]string, n)
	for i := range calls {
		calls[i] = fmt.Sprintf(format, i)
	}
	return " [" + strings.Join(calls, ",") + "]"
}

func TestABatchMayHold32MessagesAndNoMore(t *testing.T) {
	const list = `{"jsonrpc":"2.0","id":%d,"method":"tools/list"}`
	var answers []json.RawMessage
	require.NoError(t, json.Unmarshal(serve(mcphttp.Config{}, post(batchOf(32, list))).Body.Bytes(), &answers))
	assert.Len(t, answers, 32)
	for _, n := range []int{33, 20_000} {
		response := serve(mcphttp.Config{}, post(batchOf(n, list)))
		require.Equal(t, http.StatusRequestEntityTooLarge, response.Code)
		assert.Contains(t, response.Body.String(), "at most 32 messages")
	}
}

func TestARequestPastTheLimitsWaitsForASeatAndIsThenRefused(t *testing.T) {
	const wait = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"wait"}}`
	for name, c := range map[string]struct {
		body string
		room int
	}{
		"calls":   {fmt.Sprintf(wait, 1), 64},
		"batches": {batchOf(32, wait), 2},
		"large":   {fmt.Sprintf(wait, 1) + strings.Repeat(" ", 64<<10), 8},
		"uploads": {fmt.Sprintf(wait, 1) + strings.Repeat(" ", mib), 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			release := make(chan struct{})
			server := mcp.NewServer(wiretest.Implementation, nil)
			mcp.AddTool(server, &mcp.Tool{Name: "wait"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
				<-release
				return &mcp.CallToolResult{}, nil, nil
			})
			endpoint := mcphttp.Handler(server, mcphttp.Config{Token: "secret", Uploads: true})
			var callers sync.WaitGroup
			call := func(want int) {
				request, response := post(c.body), httptest.NewRecorder()
				request.Header.Set("Authorization", "Bearer secret")
				endpoint.ServeHTTP(response, request)
				assert.Equal(t, want, response.Code, name)
			}
			for range c.room {
				callers.Go(func() { call(http.StatusOK) })
			}
			synctest.Wait()
			call(http.StatusServiceUnavailable)

			callers.Go(func() { call(http.StatusOK) })
			synctest.Wait()
			close(release)
			callers.Wait()
		})
	}
}

func TestOnlyAnAuthenticatedUploadMayBe16MiB(t *testing.T) {
	for _, c := range []struct {
		config     mcphttp.Config
		size, want int
	}{
		{mcphttp.Config{Uploads: true, Token: "secret"}, 16 * mib, http.StatusOK},
		{mcphttp.Config{Uploads: true, Token: "secret"}, 16*mib + 1, http.StatusRequestEntityTooLarge},
		{mcphttp.Config{Uploads: true, Token: "another"}, mib + 1, http.StatusUnauthorized},
		{mcphttp.Config{Uploads: true}, mib + 1, http.StatusRequestEntityTooLarge},
		{mcphttp.Config{Token: "secret"}, mib + 1, http.StatusRequestEntityTooLarge},
	} {
		for _, stated := range []int{c.size, -1} {
			request := post(ping + strings.Repeat(" ", c.size-len(ping)))
			request.Header.Set("Authorization", "Bearer secret")
			request.ContentLength = int64(stated)
			assert.Equal(t, c.want, serve(c.config, request).Code, "%d bytes, stated as %d", c.size, stated)
		}
	}
}

func TestALargeRequestMayHaveLongStringsButNotCountlessValues(t *testing.T) {
	for value, want := range map[string]int{
		`"\\\"` + strings.Repeat("0,", mib) + `"`:   http.StatusOK,
		`["\\",` + strings.Repeat("0,", mib) + "0]": http.StatusRequestEntityTooLarge,
	} {
		request := post(`{"jsonrpc":"2.0","id":1,"method":"ping","params":{"_meta":{"x":` + value + "}}}")
		request.Header.Set("Authorization", "Bearer secret")
		assert.Equal(t, want, serve(mcphttp.Config{Uploads: true, Token: "secret"}, request).Code)
	}
}
