package discord

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/core/message"
)

var aClick = message.Click{ID: 1, Token: "secret", Channel: 2, Message: 3, User: 4, Button: "t:0"}

const inDM, inGuild = `"type":3,"user":{"id":"4"}`, `"type":3,"member":{"user":{"id":"4"}}`

func (w *world) interact(members string) {
	const format = `{"id":"1","token":"secret","channel_id":"2","message":{"id":"3"},"data":{"custom_id":"t:0"},%s}`
	w.Dispatch(eventInteraction, json.RawMessage(fmt.Sprintf(format, members)))
}

// hearClicks connects a listener whose Message blocks until the test takes from e.messages.
func (w *world) hearClicks() (*ear, <-chan message.Click) {
	clicks, messages := make(chan message.Click, 10), make(chan message.Message)
	e := w.connect(func(l *Listener) {
		l.Click = func(c message.Click) { clicks <- c }
		l.Message = func(m message.Message) {
			select {
			case messages <- m:
			case <-w.ctx.Done():
			}
		}
	})
	e.messages = messages
	return e, clicks
}

func TestOnlyAWholeClickIsToldOf(t *testing.T) {
	w := newWorld(t, discordtest.Options{})
	e, clicks := w.hearClicks()
	for _, members := range []string{`"type":2,"user":{"id":"4"}`, `"type":3`, `"type":3,"user":7`, inDM, inGuild} {
		w.interact(members)
	}
	w.DM("last")
	next(w, e.messages)
	require.Len(t, clicks, 2)
	require.Equal(t, []message.Click{aClick, aClick}, []message.Click{<-clicks, <-clicks})
	require.Contains(t, w.logs.String(), "gateway event skipped")
	require.NotContains(t, w.logs.String(), "secret")
}

func TestAClickOvertakesBlockedMessagesAndNoneIsLostWithTheLink(t *testing.T) {
	for fault, count := range map[discordtest.GatewayFault]int{discordtest.Cut: 5000, discordtest.InvalidSession: 50} {
		w := newWorld(t, discordtest.Options{})
		e, clicks := w.hearClicks()
		for i := range count {
			w.DM(strconv.Itoa(i))
		}
		w.interact(inDM)
		require.Equal(t, aClick, next(w, clicks))
		w.Inject(fault)
		for i := range count {
			require.Equal(t, strconv.Itoa(i), next(w, e.messages).Text)
		}
		require.Equal(t, fault == discordtest.Cut, next(w, e.ups))
		w.DM("after")
		require.Equal(t, "after", next(w, e.messages).Text)
		require.Empty(t, clicks, "the click is not replayed")
	}
}

func TestAFullBacklogLosesNothingAndIsNotTakenForADeadLink(t *testing.T) {
	w := newWorld(t, discordtest.Options{HeartbeatInterval: 200 * time.Millisecond})
	w.client.backlogSize = 1
	e, clicks := w.hearClicks()
	for i := range 20 {
		w.DM(strconv.Itoa(i))
	}
	w.interact(inDM)
	w.until(func(s discordtest.Stats) bool { return s.Heartbeats >= 4 })
	require.Empty(t, clicks, "the reader has stopped")
	for i := range 20 {
		require.Equal(t, strconv.Itoa(i), next(w, e.messages).Text)
	}
	next(w, clicks)
	require.Empty(t, e.downs)
}

func TestABacklogReadsNoMoreThanItHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, read := newBacklog(10*(frameOverhead+100)), 0
		go b.fill(t.Context(), func() (frame, error) { read++; return frame{size: 100}, nil })
		synctest.Wait()
		require.Equal(t, 10, read)
		_, err := b.take()
		require.NoError(t, err)
		synctest.Wait()
		require.Equal(t, 11, read)
	})
}

func TestAClickIsAnsweredWithoutTheBotsTokenOrItsPace(t *testing.T) {
	client, requests := newStub(t, nil)
	client.pace.limiter.SetBurst(0) // no paced call can be made
	for answer, want := range map[message.ClickAnswer]string{
		{}:             `{"type":6}`,
		{Revised: "a"}: `{"type":7,"data":{"content":"a","components":[],` + pingsNobody + `}}`,
		{Private: "b"}: `{"type":4,"data":{"content":"b","flags":64,` + pingsNobody + `}}`,
	} {
		require.NoError(t, client.AnswerClick(t.Context(), aClick, answer))
		r := <-requests
		require.Equal(t, "POST /v10/interactions/1/secret/callback", r.line())
		require.Empty(t, r.Header.Get("Authorization"))
		require.JSONEq(t, want, r.body)
	}
}

func TestNoAnswerToAClickHoldsUpOtherCallsOrShowsItsToken(t *testing.T) {
	refuse := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3600")
			http.Error(w, body, status)
		}
	}
	for name, handler := range map[string]http.HandlerFunc{
		"401": refuse(401, `{"code":0}`), "late": refuse(404, `{"code":10062}`), "edge block": refuse(403, "secret"),
		"edge limit": refuse(429, "secret"), "global limit": refuse(429, `{"global":true}`), "limit": refuse(429, `{}`),
		"echo": func(w http.ResponseWriter, r *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(conn, r.RequestURI+"\r\n\r\n")
				_ = conn.Close()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			client, _ := newStub(t, handler)
			for range 2 * freeBlocks {
				err := client.AnswerClick(t.Context(), aClick, message.ClickAnswer{})
				require.Error(t, err)
				require.NotEqual(t, message.Unauthorized, message.FaultOf(err).Kind)
				require.NotContains(t, fmt.Sprintf("%v %#v", err, err), "secret")
			}
			require.NoError(t, client.barred(call{minor: true}, bucket{sendRoute, "1"}))
			require.Empty(t, client.limits.until.entries)
		})
	}
}

func TestApplicationTellsWhetherClicksGoElsewhere(t *testing.T) {
	for endpoint, want := range map[string]bool{`null`: false, `""`: false, `"https://example.com/clicks"`: true} {
		client, _ := newStub(t, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"id":"7","interactions_endpoint_url":`+endpoint+`}`)
		})
		application, err := client.Application(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, application.InteractionsEndpoint)
	}
}
