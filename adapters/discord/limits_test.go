package discord

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/core/message"
)

func TestABucketIsARouteAndItsChannel(t *testing.T) {
	for path, want := range map[string]bucket{
		"/users/@me":             {"PUT /users/@me", ""},
		"/channels":              {"PUT /channels", ""},
		"/channels/1/messages/2": {"PUT /channels/*/messages/*", "1"},
		"/guilds/1/members/2":    {"PUT /guilds/*/members/*", "1"},

		"/channels/1/messages/2/reactions/%F0%9F%91%80/@me": {"PUT /channels/*/messages/*/reactions/*/@me", "1"},
	} {
		require.Equal(t, want, bucketOf(http.MethodPut, path))
	}
}

func TestRoutesThatDiscordJoinsShareALimitInEachChannel(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	w.Limit(2, time.Hour, discordtest.GetMessages, discordtest.Typing)
	require.NoError(t, w.read(w.dm))
	require.NoError(t, w.client.Type(w.ctx, w.dm))
	requireFault(t, message.RateLimited, w.read(w.dm))
	require.Len(t, w.Requests(), 2)
	require.NoError(t, w.read(id(w.ChannelID)))
	require.NoError(t, w.send(w.dm))
}

func TestA429WithRequestsLeftHoldsBackOnlyItsRoute(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	shared := http.Header{"X-Ratelimit-Bucket": {"b"}, "X-Ratelimit-Remaining": {"4"}}
	w.Fail(discordtest.GetMessages, 1, discordtest.Fault{Status: 200, Body: "[]", Header: shared})
	w.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Status: 429, Body: `{"retry_after":3600}`, Header: shared})
	require.NoError(t, w.read(w.dm))
	requireFault(t, message.RateLimited, w.send(w.dm))
	requireFault(t, message.RateLimited, w.send(w.dm))
	require.NoError(t, w.read(w.dm))
}

func TestOnlyBlocksInARowPauseRequests(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	for range 3 {
		w.Fail(discordtest.GetMessages, freeBlocks, discordtest.EdgeBlock())
		for range freeBlocks {
			require.Zero(t, requireFault(t, message.Unreached, w.read(w.dm)).Wait)
		}
		require.NoError(t, w.read(w.dm))
	}

	w.Fail(discordtest.GetMessages, discordtest.Always, discordtest.EdgeBlock())
	for wait := time.Duration(0); wait <= 2*firstPause; {
		next(w, time.After(wait))
		wait = requireFault(t, message.Unreached, w.read(w.dm)).Wait
	}
	require.Positive(t, requireFault(t, message.Unreached, w.send(w.dm)).Wait)
	require.Zero(t, w.RequestCount(discordtest.CreateMessage))
}

func TestRequestsBlockedTogetherCountOnce(t *testing.T) {
	var b blocks
	asked := time.Now().Add(-time.Second)
	for range 100 {
		b.note(asked)
	}
	require.Zero(t, b.wait())
}

func TestInvalidAnswersAreRationedBelowTheBan(t *testing.T) {
	require.Less(t, 2*(invalidBurst+invalidRate*600+tokenlessBurst+tokenlessRate*600), 10_000)
	w := newWorld(t, discordtest.Options{})
	w.client.limits.invalid = rate.NewLimiter(rate.Every(time.Hour), 2)
	w.DenyView(w.ChannelID)
	for range 3 {
		requireFault(t, message.Refused, w.read(id(w.ChannelID)))
	}
	requireFault(t, message.RateLimited, w.read(w.dm))
	require.Len(t, w.Requests(), 3)
}

func TestA401OnARouteWithoutTheTokenSaysNothingAboutIt(t *testing.T) {
	sent := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent <- r.Header.Get("Authorization")
		http.Error(w, `{"code":50027}`, http.StatusUnauthorized)
	}))
	defer server.Close()
	client, err := New(Config{Token: "abc", APIURL: server.URL})
	require.NoError(t, err)
	client.limits.bot = time.Now().Add(time.Hour)
	_, err = client.do(t.Context(), call{method: http.MethodPost, path: "/interactions/1/t/callback", tokenless: true})
	requireFault(t, message.Refused, err)
	require.Empty(t, <-sent)
	require.NoError(t, client.tokenGood.Err())
}
