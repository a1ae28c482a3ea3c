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

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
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

func TestTheSimulatorTakesAllThatTheBotSays(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	clicks := make(chan message.Click, 1)
	w.connect(func(l *Listener) { l.Click = func(c message.Click) { clicks <- c } })
	for _, channel := range []message.ID{w.dm, id(w.ChannelID)} {
		sent, err := w.client.Send(w.ctx, message.Outgoing{Channel: channel, Quiet: true, With: &message.Enclosure{
			Files: []message.File{{Name: `é".txt`, Data: []byte("a")}}, Buttons: []message.Button{{ID: "t:0", Label: "Yes"}},
		}})
		require.NoError(t, err)
		for _, answer := range []message.ClickAnswer{{}, {Private: "not yours"}, {Revised: "yes"}} {
			pressed := w.ClickLabel(sent.String(), "Yes")
			click := next(w, clicks)
			require.Equal(t, message.Click{
				ID: id(pressed.ID), Token: pressed.Token, Channel: channel, Message: sent, User: id(w.AuthorID), Button: "t:0",
			}, click)
			require.NoError(t, w.client.AnswerClick(w.ctx, click, answer))
			require.False(t, w.Clicked(pressed.ID).MayPing)
		}
		require.Empty(t, w.Show(sent.String()).Buttons)
		require.NoError(t, w.client.Edit(w.ctx, message.Revision{Channel: channel, Message: sent, Text: "new"}))
		require.Equal(t, "new", w.Show(sent.String()).Text)
		require.NoError(t, w.client.React(w.ctx, channel, sent, "⚠️"))
		require.Equal(t, []string{"⚠️"}, w.Show(sent.String()).Reactions)
		require.NoError(t, w.client.Unreact(w.ctx, channel, sent, "⚠️"))
		require.NoError(t, w.client.Delete(w.ctx, channel, sent))
		require.True(t, message.FaultOf(w.client.Delete(w.ctx, channel, sent)).Gone())
	}
}
