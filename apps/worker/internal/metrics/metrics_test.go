package metrics

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/tool"
)

type refusedByDiscord struct{ tool.Backend }

func (refusedByDiscord) Say(context.Context, tool.SayRequest) (tool.Receipt, error) {
	return tool.Receipt{Status: "failed"}, nil
}

func TestAFailedPostIsPassedOnAndCountedAsNoReply(t *testing.T) {
	m := New()
	for _, kind := range []tool.Kind{tool.Post, "invented"} {
		receipt, err := tool.Say(t.Context(), m.Tools(refusedByDiscord{}), tool.SayRequest{Kind: kind})
		require.NoError(t, err)
		assert.EqualValues(t, "failed", receipt.Status)
	}
	page := httptest.NewRecorder()
	m.Handler().ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	assert.Contains(t, page.Body.String(), `earshot_say_calls_total{kind="post",status="failed"} 1`)
	assert.NotContains(t, page.Body.String(), "earshot_reply_calls_total")
	assert.NotContains(t, page.Body.String(), "invented")
}
