package discord

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/core/message"
)

func TestAFailedSendMakesOnePostAndSaysWhatItMayHaveDone(t *testing.T) {
	for name, tc := range map[string]struct {
		fault discordtest.Fault
		kind  message.FaultKind
		code  int
	}{
		"502":          {fault: discordtest.Fault{Status: 502, Body: "an answer"}},
		"500":          {fault: discordtest.Fault{Status: 500, AfterEffect: true}},
		"307":          {fault: discordtest.Fault{Status: 307}},
		"302":          {fault: discordtest.Fault{Status: 302}},
		"dropped":      {fault: discordtest.Fault{Drop: true, AfterEffect: true}},
		"not JSON":     {fault: discordtest.Fault{Status: 200, Body: "an answer"}},
		"without id":   {fault: discordtest.Fault{Status: 200, Body: "{}"}},
		"too large":    {fault: discordtest.Fault{Status: 200, Body: `{"id":"1"}` + strings.Repeat(" ", maxPayload)}},
		"refused":      {discordtest.Refusal(403, 50007), message.Refused, 50007},
		"plain 404":    {fault: discordtest.Fault{Status: 404, Body: "an answer"}, kind: message.Unreached},
		"plain 400":    {fault: discordtest.Fault{Status: 400}, kind: message.Unreached},
		"plain 401":    {fault: discordtest.Fault{Status: 401, Body: "an answer"}, kind: message.Unreached},
		"plain 413":    {fault: discordtest.Fault{Status: 413, Body: "an answer"}, kind: message.Refused},
		"499":          {fault: discordtest.Fault{Status: 499}},
		"edge block":   {fault: discordtest.EdgeBlock(), kind: message.Unreached},
		"40333":        {discordtest.Refusal(403, 40333), message.Unreached, 40333},
		"no cause":     {fault: discordtest.Refusal(403, 0), kind: message.Unreached},
		"proxy's JSON": {fault: discordtest.Refusal(401, 401), kind: message.Unreached},
		"408":          {fault: discordtest.Refusal(408, 0), kind: message.Unreached},
		"425":          {discordtest.Refusal(425, 50035), message.Unreached, 50035},
		"rate limited": {fault: discordtest.RateLimited(time.Hour, false), kind: message.RateLimited},
		"bad token":    {fault: discordtest.Refusal(401, 0), kind: message.Unauthorized},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, discordtest.Options{})
			require.NoError(t, w.read(w.dm), "leaves an idle connection, on which net/http is readier to retry")
			w.Fail(discordtest.CreateMessage, discordtest.Always, tc.fault)
			fault := requireFault(t, tc.kind, w.send(w.dm))
			require.Equal(t, tc.code, fault.Code)
			require.Equal(t, tc.fault.Status, fault.Status)
			require.Len(t, w.Requests(), 2)
			told := fmt.Sprintf("%v %#v %s", &fault, fault, w.logs)
			require.NotContains(t, told, w.Token)
			require.NotContains(t, told, "an answer")
		})
	}
}

func TestASendThatHangsTimesOutAsUncertain(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	w.client.timing.request = 300 * time.Millisecond
	w.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Hold: make(chan struct{})})
	requireFault(t, message.Uncertain, w.send(w.dm))
	require.NoError(t, w.ctx.Err())
}

func TestASendThatNeverLeftIsUnreached(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	ended, cancel := context.WithCancel(w.ctx)
	cancel()
	_, err := w.client.Send(ended, message.Outgoing{Channel: w.dm, Text: "x"})
	requireFault(t, message.Unreached, err)

	// The simulator speaks no TLS, so the connection fails before it can carry a request.
	w.client.base = strings.Replace(w.client.base, "http:", "https:", 1)
	requireFault(t, message.Unreached, w.send(w.dm))
	require.Empty(t, w.Requests())
}

func TestARefusedConnectionIsUnreached(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	w.client.pooled.DialContext = func(context.Context, string, string) (net.Conn, error) {
		return nil, &net.OpError{Op: "dial", Err: net.ErrClosed}
	}
	require.Contains(t, requireFault(t, message.Unreached, w.send(w.dm)).Detail, "dial")
}

func TestAfterA401NoRequestIsMade(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	w.RevokeToken()
	requireFault(t, message.Unauthorized, w.read(w.dm))
	next(w, w.client.Unauthorized())
	requireFault(t, message.Unauthorized, w.send(w.dm))
	require.Equal(t, &FatalError{Code: 401}, w.client.Listen(w.ctx, Listener{}))
	require.Len(t, w.Requests(), 1)
}

func TestALimitOnSendsHoldsBackOnlySendsToThatChannel(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	w.Fail(discordtest.CreateMessage, 1, discordtest.RateLimited(time.Hour, false))
	for range 2 {
		require.InDelta(t, time.Hour, requireFault(t, message.RateLimited, w.send(w.dm)).Wait, float64(patience))
	}
	require.Len(t, w.Requests(), 1)
	require.NoError(t, w.read(w.dm))
	require.NoError(t, w.send(id(w.ChannelID)))
}

func TestAGlobalLimitHoldsBackEveryRoute(t *testing.T) {
	for _, fault := range []discordtest.Fault{discordtest.RateLimited(time.Hour, true), discordtest.RateLimitedPlain(time.Hour)} {
		w := newWorld(t, discordtest.Options{})
		w.Fail(discordtest.GetMessages, 1, fault)
		require.Equal(t, time.Hour, requireFault(t, message.RateLimited, w.read(w.dm)).Wait)
		requireFault(t, message.RateLimited, w.send(id(w.ChannelID)))
		require.Len(t, w.Requests(), 1)
	}
}

func TestALimitIsOverAfterItsWait(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	w.Fail(discordtest.CreateMessage, 1, discordtest.RateLimited(20*time.Millisecond, false))
	next(w, time.After(requireFault(t, message.RateLimited, w.send(w.dm)).Wait))
	require.NoError(t, w.send(w.dm))
}

func TestASpentBucketIsNotAskedAgain(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	spent := http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset-After": {"3600.5"}}
	w.Fail(discordtest.GetMessages, 1, discordtest.Fault{Status: 200, Body: "[]", Header: spent})
	require.NoError(t, w.read(w.dm))
	require.InDelta(t, time.Hour, requireFault(t, message.RateLimited, w.read(w.dm)).Wait, float64(patience))
	require.Len(t, w.Requests(), 1)
}

func TestNonsenseAboutLimitsLosesNoAnswerAndStaysBounded(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	nonsense := http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset-After": {"soon"}}
	w.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Status: 200, Body: `{"id":"7"}`, Header: nonsense})
	require.NoError(t, w.send(w.dm))

	w.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Status: 429, Body: `{"retry_after":1e30}`})
	require.Equal(t, longestLimit, requireFault(t, message.RateLimited, w.send(w.dm)).Wait)
	w.Fail(discordtest.GetMessages, 1, discordtest.Fault{Status: 429, Body: `{"retry_after":-1}`})
	require.Equal(t, time.Second, requireFault(t, message.RateLimited, w.read(w.dm)).Wait)
}

func TestABurstIsPacedBelowFiftyASecond(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	began := time.Now()
	var calls sync.WaitGroup
	for range 50 {
		calls.Go(func() { assert.NoError(t, w.read(w.dm)) })
	}
	calls.Wait()
	require.Greater(t, time.Since(began), time.Second)
}
