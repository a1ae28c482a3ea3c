package discord

import (
	"log"
	"net"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/core/message"
)

func TestMessagesKeepTheirOrderAcrossAResume(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	e := w.connect()
	for i := range 501 {
		if i == 250 {
			w.Inject(discordtest.Cut)
		}
		w.DM(strconv.Itoa(i))
	}
	for i := range 501 {
		require.Equal(t, strconv.Itoa(i), next(w, e.messages).Text)
	}
	require.True(t, next(w, e.ups))
	require.Len(t, e.downs, 1)
	require.Equal(t, 1, w.Stats().Identifies)
	require.Zero(t, w.Stats().StrayResumes)
}

func TestALostLinkIsResumedUnlessItsSessionEnded(t *testing.T) {
	for fault, resumable := range map[discordtest.GatewayFault]bool{
		discordtest.Cut: true, discordtest.Reconnect: true, discordtest.CloseWithoutCode: true,
		discordtest.InvalidSessionResumable: true, discordtest.CloseWith(4000): true, discordtest.CloseWith(1001): true,
		discordtest.InvalidSession: false, discordtest.CloseWith(1000): false, discordtest.CloseWith(4003): false,
		discordtest.CloseWith(4007): false, discordtest.CloseWith(4009): false,
	} {
		t.Run(strconv.Itoa(int(fault)), func(t *testing.T) {
			w := newWorld(t, discordtest.Options{})
			e := w.connect()
			w.Inject(fault)
			require.NotEmpty(t, next(w, e.downs))
			require.Equal(t, resumable, next(w, e.ups))
			require.Equal(t, resumable, w.Stats().Resumes > 0)
			w.DM("still here")
			require.Equal(t, "still here", next(w, e.messages).Text)
		})
	}
}

func TestNoFaultInTheHandshakeHangs(t *testing.T) {
	faults := map[string]discordtest.GatewayFault{
		"op 7": discordtest.Reconnect, "op 9": discordtest.InvalidSession, "op 11": discordtest.StrayAck,
		"silence": discordtest.Silence, "cut": discordtest.Cut,
	}
	steps := map[string]discordtest.Step{"hello": discordtest.AtHello, "identify": discordtest.AtIdentify, "resume": discordtest.AtResume}
	for faultName, fault := range faults {
		for stepName, step := range steps {
			t.Run(faultName+" at "+stepName, func(t *testing.T) {
				// Acks keep coming, and must not put the deadline off.
				w := newWorld(t, discordtest.Options{HeartbeatInterval: 100 * time.Millisecond})
				w.client.timing.handshake = 250 * time.Millisecond
				w.FailGateway(step, 1, fault)
				e := w.connect()
				w.Inject(discordtest.Cut)
				next(w, e.downs)
				next(w, e.ups)
			})
		}
	}
}

func TestAFatalCloseCodeEndsListenWithCauseAndFix(t *testing.T) {
	for _, code := range []int{4004, 4010, 4011, 4012, 4013, 4014} {
		for _, whileUp := range []bool{false, true} {
			w := newWorld(t, discordtest.Options{})
			var e *ear
			if whileUp {
				e = w.connect()
				w.Inject(discordtest.CloseWith(code))
			} else {
				w.FailGateway(discordtest.AtIdentify, discordtest.Always, discordtest.CloseWith(code))
				e = w.listen()
			}
			err := next(w, e.result)
			require.Equal(t, &FatalError{Code: code}, err)
			require.Regexp(t, strconv.Itoa(code)+`: \w.+; \w.+`, err.Error())
			require.Equal(t, 1, w.Stats().Dials)
			require.Equal(t, whileUp, len(e.downs) == 1)
		}
	}
}

func TestA401OnAnyCallEndsListen(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	e := w.connect()
	w.RevokeToken()
	requireFault(t, message.Unauthorized, w.read(w.dm))
	require.Equal(t, &FatalError{Code: 401}, next(w, e.result))
}

func TestOp9IsNeverAnsweredAtOnce(t *testing.T) {
	const pause = 100 * time.Millisecond
	for name, lengthen := range map[string]func(*timing){
		"identifies are spaced":    func(tm *timing) { tm.identifyGap = pause },
		"a pause follows each one": func(tm *timing) { tm.invalidated = 2 * pause },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, discordtest.Options{})
			lengthen(&w.client.timing)
			w.FailGateway(discordtest.AtIdentify, 3, discordtest.InvalidSession)
			began := time.Now()
			e := w.connect()
			require.GreaterOrEqual(t, time.Since(began), 3*pause)
			require.Equal(t, 4, w.Stats().Identifies)
			require.Equal(t, 4, w.RequestCount(discordtest.GetGatewayBot))
			require.Empty(t, e.downs, "it was never up")
		})
	}
}

func TestTheFirstIdentifyDoesNotWait(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	w.client.timing.identifyGap = time.Hour
	w.connect()
	require.Equal(t, 1, w.Stats().Identifies)
}

func TestTheLastSessionStartsAreNotSpent(t *testing.T) {
	const reset = 300 * time.Millisecond
	w := newWorld(t, discordtest.Options{})
	began := time.Now()
	w.SetSessionStarts(spareStarts, reset)
	w.connect()
	require.GreaterOrEqual(t, time.Since(began), reset)
	require.Equal(t, 999, w.Stats().SessionStarts)
}

func TestResumesClosedWithNoCodeBackOffAndThenIdentify(t *testing.T) {
	const first = 20 * time.Millisecond
	w := newWorld(t, discordtest.Options{})
	w.client.timing.firstBackoff, w.client.timing.lastBackoff = first, time.Minute
	e := w.connect()
	w.FailGateway(discordtest.AtResume, discordtest.Always, discordtest.CloseWithoutCode)
	began := time.Now()
	w.Inject(discordtest.Cut)
	require.False(t, next(w, e.ups))
	require.GreaterOrEqual(t, time.Since(began), (1+2+4+8+16)*first/2)
	require.Equal(t, maxResumes, w.Stats().Resumes)
	require.Len(t, e.downs, 1)
}

func TestListenOutlastsAnOutage(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	w.Fail(discordtest.GetGatewayBot, 2, discordtest.Fault{Status: 502})
	w.Fail(discordtest.GetGatewayBot, 1, discordtest.RateLimited(30*time.Millisecond, true))
	w.RefuseConnections(true)
	e := w.listen()
	require.NoError(t, w.Wait(w.ctx, func() bool { return w.RequestCount(discordtest.GetGatewayBot) >= 6 }))
	w.RefuseConnections(false)
	require.False(t, next(w, e.ups))
	require.Empty(t, e.downs)
}

func TestUnansweredHeartbeatsEndTheLinkWithinTwoIntervals(t *testing.T) {
	w := newWorld(t, discordtest.Options{HeartbeatInterval: 400 * time.Millisecond})
	w.FailGateway(discordtest.AtHeartbeat, discordtest.Always, discordtest.Silence)
	beats := make(chan int, 100)
	e := w.connect(func(l *Listener) {
		l.Down = func(string) { beats <- w.Stats().Heartbeats }
	})
	// The first heartbeat goes within one interval, and the second one interval later.
	require.LessOrEqual(t, next(w, beats), 2)
	require.True(t, next(w, e.ups))
	require.Contains(t, w.logs.String(), errNoAck.Error())
}

func TestADeadLinkIsReplacedAndLosesNothing(t *testing.T) {
	w := newWorld(t, discordtest.Options{HeartbeatInterval: 200 * time.Millisecond})
	e := w.connect()
	w.Inject(discordtest.Silence)
	w.DM("meanwhile")
	require.Equal(t, errNoAck.Error(), next(w, e.downs))
	require.Equal(t, "meanwhile", next(w, e.messages).Text)
}

func TestABlockedCallbackIsNotTakenForADeadLink(t *testing.T) {
	w := newWorld(t, discordtest.Options{HeartbeatInterval: 200 * time.Millisecond})
	unbuffered := make(chan message.Message)
	e := w.connect(func(l *Listener) { l.Message = func(m message.Message) { unbuffered <- m } })
	w.DM("slow")
	w.until(func(s discordtest.Stats) bool { return s.Heartbeats >= 4 })
	next(w, unbuffered)
	w.until(func(s discordtest.Stats) bool { return s.Heartbeats >= 6 })
	require.Empty(t, e.downs)
	require.Equal(t, 1, w.Stats().Connections)
}

func TestListenEndsWithItsContext(t *testing.T) {
	for name, reach := range map[string]func(*world) *ear{
		"while up": func(w *world) *ear { return w.connect() },
		"before Hello": func(w *world) *ear {
			w.FailGateway(discordtest.AtHello, 1, discordtest.Silence)
			defer w.until(func(s discordtest.Stats) bool { return s.Open == 1 })
			return w.listen()
		},
		"before the upgrade": func(w *world) *ear {
			mute, err := net.Listen("tcp", "127.0.0.1:0")
			require.NoError(w.t, err)
			defer mute.Close()
			body := `{"url":"ws://` + mute.Addr().String() + `","session_start_limit":{"remaining":999}}`
			w.Fail(discordtest.GetGatewayBot, 1, discordtest.Fault{Status: 200, Body: body})
			e := w.listen()
			conn, err := mute.Accept()
			require.NoError(w.t, err)
			w.t.Cleanup(func() { _ = conn.Close() })
			return e
		},
		"while it waits to identify": func(w *world) *ear {
			w.client.timing.identifyGap = time.Hour
			e := w.connect()
			w.Inject(discordtest.InvalidSession)
			next(w, e.downs)
			return e
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, discordtest.Options{})
			w.client.timing.handshake, w.client.timing.farewell = time.Hour, 2*patience
			e := reach(w)
			e.stop()
			require.NoError(t, next(w, e.result))
			require.Empty(t, e.downs)
			w.until(func(s discordtest.Stats) bool { return s.Open == 0 && s.Sessions == 0 })
		})
	}
}

func TestListenEndsThoughACallbackIsStuck(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	w.client.timing.farewell = time.Millisecond
	entered := make(chan struct{})
	e := w.connect(func(l *Listener) {
		l.Message = func(message.Message) {
			close(entered) // a second call would panic
			<-w.ctx.Done()
		}
	})
	w.DM("one")
	w.DM("two")
	next(w, entered)
	e.stop()
	require.NoError(t, next(w, e.result))
}

func TestLogsTellUpAndDownButNoSecret(t *testing.T) {
	var library logBuffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&library)

	w := newWorld(t, discordtest.Options{})
	e := w.connect()
	w.Dispatch(eventMessage, map[string]string{"id": "private words", "content": "private words"})
	w.DM("private words")
	require.NotZero(t, next(w, e.messages).ID, "an unreadable event holds nothing up")
	w.Fail(discordtest.CreateMessage, 1, discordtest.RateLimitedPlain(time.Second))
	requireFault(t, message.RateLimited, w.send(w.dm))
	w.Inject(discordtest.Cut)
	next(w, e.ups)

	logs := w.logs.String()
	require.Equal(t, 2, strings.Count(logs, `level=INFO msg="gateway up"`))
	require.Equal(t, 1, strings.Count(logs, `level=WARN msg="gateway down"`))
	require.Equal(t, 1, strings.Count(logs, "gateway event skipped"))
	require.NotContains(t, logs, w.Token)
	require.NotContains(t, logs, "private")
	require.Empty(t, library.String())
}

func TestASessionOutlastsAnyNumberOfFailedDials(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	e := w.connect()
	w.RefuseConnections(true)
	w.Inject(discordtest.Cut)
	w.DM("meanwhile")
	w.until(func(s discordtest.Stats) bool { return s.Dials > 30 })
	w.RefuseConnections(false)
	require.True(t, next(w, e.ups))
	require.Equal(t, "meanwhile", next(w, e.messages).Text)
}

func TestASessionWhoseHostIsGoneIsResumedAtTheGeneralAddress(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	e := w.connect()
	w.FailGateway(discordtest.AtHello, maxUnreached, discordtest.Cut)
	w.Inject(discordtest.Cut)
	require.True(t, next(w, e.ups))
	require.Equal(t, 1, w.Stats().StrayResumes)
}

func TestIdentifySendsOnlyWhatIsNeeded(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	w.connect()
	require.JSONEq(t, `{"token":"Bot `+w.Token+`","intents":4609,
		"properties":{"os":"`+runtime.GOOS+`","browser":"earshot","device":"earshot"}}`, w.LastIdentify())
}
