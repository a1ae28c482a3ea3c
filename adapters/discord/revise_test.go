package discord

import (
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/earshot-mcp/earshot/core/message"
)

func TestAnEditPingsNobodyKeepsItsFlagsAndDropsItsButtons(t *testing.T) {
	client, requests := newStub(t, nil)
	require.NoError(t, client.Edit(t.Context(), message.Revision{Channel: 1, Message: 2, Text: "@everyone"}))
	r := <-requests
	require.Equal(t, "PATCH /v10/channels/1/messages/2", r.line())
	require.JSONEq(t, `{"content":"@everyone","components":[],`+pingsNobody+`}`, r.body)
}

func TestDeletionsAndReactionsNameTheirMessage(t *testing.T) {
	client, requests := newStub(t, nil)
	require.NoError(t, client.Delete(t.Context(), 1, 2))
	require.Equal(t, "DELETE /v10/channels/1/messages/2", (<-requests).line())
	require.NoError(t, client.React(t.Context(), 1, 2, "👀"))
	require.Equal(t, "PUT /v10/channels/1/messages/2/reactions/%F0%9F%91%80/@me", (<-requests).line())
	require.NoError(t, client.Unreact(t.Context(), 1, 2, "#/"))
	require.Equal(t, "DELETE /v10/channels/1/messages/2/reactions/%23%2F/@me", (<-requests).line())
}

func TestEditsLeaveSendsTheEndOfASharedBucket(t *testing.T) {
	var used atomic.Int32
	client, _ := newStub(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-RateLimit-Bucket", "shared")
		w.Header().Set("X-RateLimit-Remaining", strconv.Itoa(5-int(used.Add(1))))
		w.Header().Set("X-RateLimit-Reset-After", "3600")
		_, _ = io.WriteString(w, `{"id":"7"}`)
	})
	_, err := client.Send(t.Context(), plain)
	require.NoError(t, err)
	edit := message.Revision{Channel: 1, Message: 7, Text: "x"}
	require.NoError(t, client.Edit(t.Context(), edit))
	requireFault(t, message.RateLimited, client.Edit(t.Context(), edit))
	for range keptForSends {
		_, err = client.Send(t.Context(), plain)
		require.NoError(t, err)
	}
}

func TestRefusedReactionsDoNotSpendTheRationOfInvalidAnswers(t *testing.T) {
	client, requests := newStub(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"code":50013}`, http.StatusForbidden)
	})
	client.limits.invalid = rate.NewLimiter(rate.Every(time.Hour), invalidBurst/2+1)
	for range 2 {
		requireFault(t, message.Refused, client.React(t.Context(), 1, 2, "👀"))
	}
	requireFault(t, message.RateLimited, client.React(t.Context(), 1, 2, "👀"))
	_, err := client.Send(t.Context(), plain)
	requireFault(t, message.Refused, err)
	require.Len(t, requests, 3)
}
