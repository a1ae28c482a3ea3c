package client_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/protocol"
)

var (
	errBroken    = errors.New("broken")
	errLasting   = errors.New("lasting")
	errScriptEnd = fmt.Errorf("end of the script: %w", errLasting)
)

// turn answers one poll or stream. Its lines are a poll's result, or notifications as "kind params".
type turn struct {
	lines []string
	err   error
	hang  bool
}

func says(lines ...string) turn { return turn{lines: lines, err: errBroken} }
func page(result string) turn   { return turn{lines: []string{result}} }

func envelope(id string, more string) string {
	return `{"eventId":"` + id + `","name":"e","timestamp":"2026-01-01T00:00:00Z","data":{"n":9007199254740993}` + more + `}`
}

func event(id string) string { return "event " + envelope(id, `,"cursor":"`+id+`"`) }

// script is a server that takes its turns in order, and then fails for good.
type script struct {
	modes  string
	turns  []turn
	params []string
	times  []time.Time
	open   int
}

func (s *script) Lasting(err error) bool { return errors.Is(err, errLasting) }

func (s *script) next(params json.RawMessage) (t turn) {
	s.params, s.times = append(s.params, string(params)), append(s.times, time.Now())
	if len(s.turns) == 0 {
		return turn{err: errScriptEnd}
	}
	t, s.turns = s.turns[0], s.turns[1:]
	return t
}

func (s *script) Call(ctx context.Context, method, _ string, params json.RawMessage) (json.RawMessage, error) {
	if method == "events/list" {
		return []byte(`{"events":[{"name":"e","delivery":[` + s.modes + `]}]}`), nil
	}
	t := s.next(params)
	if t.hang {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return []byte(strings.Join(t.lines, "")), t.err
}

func (s *script) Stream(ctx context.Context, _ string, params json.RawMessage, notify func(string, json.RawMessage)) error {
	s.open++
	defer func() { s.open-- }()
	t := s.next(params)
	for _, line := range t.lines {
		kind, params, _ := strings.Cut(line, " ")
		notify("notifications/events/"+kind, []byte(params))
	}
	if t.hang {
		<-ctx.Done()
		return ctx.Err()
	}
	return t.err
}

func (s *script) follower() client.Follower {
	return client.Follower{Server: s, Clock: clock.System{}, Random: rand.Reader}
}

// read follows the feed to its error on a fake clock, and returns each update as "kind@cursor".
func (s *script) read(t *testing.T, feed client.Feed, body ...func(client.Update)) (transcript string, end error) {
	feed.Name = "e"
	var steps []string
	synctest.Test(t, func(t *testing.T) {
		for update, err := range s.follower().Follow(t.Context(), feed) {
			if end = err; err == nil {
				steps = append(steps, string(update.Kind)+"@"+update.Cursor)
				for _, do := range body {
					do(update)
				}
			}
		}
	})
	return strings.Join(steps, " "), end
}

func (s *script) cursors() string {
	var cursors []string
	for _, params := range s.params {
		var p struct{ Cursor json.RawMessage }
		_ = json.Unmarshal([]byte(params), &p)
		cursors = append(cursors, strings.Trim(string(p.Cursor), `"`))
	}
	return strings.Join(cursors, " ")
}

func (s *script) waits() (waits []time.Duration) {
	for i := 1; i < len(s.times); i++ {
		waits = append(waits, s.times[i].Sub(s.times[i-1]))
	}
	return waits
}

func pushing(turns ...turn) *script { return &script{modes: `"poll","push"`, turns: turns} }
func polling(turns ...turn) *script { return &script{modes: `"webhook","poll"`, turns: turns} }

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestAFeedTracksItsCursor(t *testing.T) {
	for name, c := range map[string]struct {
		server           *script
		from, want, sent string
	}{
		"from the start and from heartbeats": {
			pushing(says(`active {"cursor":"a"}`, `heartbeat {"cursor":"a"}`, `heartbeat {"cursor":"b"}`), says(`active {"cursor":"b"}`, event("c"))),
			"", "started@a advanced@b interrupted@b started@b received@c interrupted@c", "null b c",
		},
		"past a gap only when it reports it": {
			pushing(says(`active {"cursor":"b","truncated":true}`, event("c"), `active {"cursor":"d","truncated":true}`)),
			"a", "started@a skipped@b received@c skipped@d interrupted@d", "a d",
		},
		"through a fault that the stream outlives": {
			pushing(says(`active {"cursor":"a"}`, `error {"error":{"code":-32603,"message":"away"}}`, `novelty {}`, `active {"cursor":"a"}`, event("b"))),
			"", "started@a interrupted@a started@a received@b interrupted@b", "null b",
		},
		"through notifications without one": {
			pushing(says(`active {}`, "event "+envelope("x", ""), "event "+envelope("y", `,"cursor":null`), `heartbeat {"cursor":null}`)),
			"a", "started@a received@a received@a interrupted@a", "a a",
		},
		"or reports that it has none to resume from": {
			pushing(says(`active {"cursor":null}`), says(`active {"cursor":null}`)),
			"", "started@ interrupted@ started@ skipped@ interrupted@", "null null null",
		},
		"past a malformed event, which is a loss": {
			pushing(says(`active {}`, `event {"cursor":"b"}`, event("c"))),
			"a", "started@a skipped@b received@c interrupted@c", "a c",
		},
		"to the end of a page only with its last event": {
			polling(page(`{"cursor":"a"}`), page(`{"cursor":"a"}`), page(`{"cursor":"c","truncated":true,"events":[`+envelope("x", "")+`,`+envelope("b", `,"cursor":"b"`)+`,`+envelope("y", "")+`]}`)),
			"", "started@a skipped@a received@a received@b received@c", "null a a c",
		},
		"through failed polls": {
			polling(page(`{"cursor":"a"}`), turn{hang: true}, turn{err: &client.ServerError{Code: -32603}}, turn{err: &client.ServerError{Code: -32025}}, page(`{"cursor":"b"}`)),
			"", "started@a interrupted@a interrupted@a interrupted@a started@b", "null a a a a b",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := c.server.read(t, client.Feed{Cursor: c.from})
			equal(t, got, c.want)
			equal(t, c.server.cursors(), c.sent)
			equal(t, errors.Is(err, errScriptEnd), true)
		})
	}
}

func TestAFeedEndsWithWhatWaitingCannotMend(t *testing.T) {
	forbidden := turn{err: &client.ServerError{Code: -32012}}
	for name, c := range map[string]struct {
		server     *script
		feed       client.Feed
		want       error
		terminated bool
	}{
		"an unknown mode":        {pushing(), client.Feed{Mode: "webhook"}, client.ErrInvalid, false},
		"arguments of no object": {pushing(), client.Feed{Arguments: []byte("[]")}, client.ErrInvalid, false},
		"a mode not offered":     {polling(), client.Feed{Mode: protocol.Push}, client.ErrUnknownEvent, false},
		"webhooks only":          {&script{modes: `"webhook"`}, client.Feed{}, client.ErrUnknownEvent, false},
		"a malformed page":       {pushing(page(`{"events":1}`)), client.Feed{Mode: protocol.Poll}, client.ErrBadAnswer, false},
		"a refusal":              {pushing(forbidden), client.Feed{}, protocol.Forbidden, false},
		"a refusal later":        {polling(page(`{}`), forbidden), client.Feed{}, protocol.Forbidden, true},
		"terminated":             {pushing(says(`active {}`, `terminated {"error":{"code":-32024,"message":"no"}}`)), client.Feed{}, protocol.Forbidden, true},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := c.server.read(t, c.feed)
			equal(t, errors.Is(err, c.want), true)
			equal(t, errors.As(err, new(*client.TerminatedError)), c.terminated)
		})
	}
}

func TestMaxAgeBoundsOnlyTheFirstReplay(t *testing.T) {
	s := pushing(says(), says(`active {"cursor":"b"}`))
	_, _ = s.read(t, client.Feed{Cursor: "a", MaxAge: new(time.Duration(0)), Arguments: []byte(`{"n": 9007199254740993}`)})
	equal(t, s.params[1], `{"name":"e","arguments":{"n":9007199254740993},"cursor":"a","maxAgeMs":0}`)
	equal(t, s.params[2], `{"name":"e","arguments":{"n":9007199254740993},"cursor":"b"}`)
}

func TestAPushedEnvelopeIsAsAWebhookWouldHaveIt(t *testing.T) {
	var raw string
	_, _ = pushing(says(`active {}`, "event "+envelope("x", ` , "_meta":{"io.modelcontextprotocol/subscriptionId":1}`))).
		read(t, client.Feed{}, func(u client.Update) { raw += string(u.Event.Raw) })
	equal(t, raw, envelope("x", ""))
}

func TestPollsKeepTheServersPaceAboveAFloor(t *testing.T) {
	s := polling(page(`{"cursor":"a","nextPollMs":5000}`), page(`{"cursor":"b","hasMore":true,"nextPollMs":5000}`),
		page(`{"cursor":"b","hasMore":true,"nextPollMs":0}`), page(`{}`), page(`{"nextPollMs":1e300}`))
	_, _ = s.read(t, client.Feed{})
	equal(t, fmt.Sprint(s.waits()), "[5s 0s 100ms 1s 24h0m0s]")
}

func TestAServerThatHangsUpAtOnceIsAskedEverMoreSlowly(t *testing.T) {
	s := pushing(append(slices.Repeat([]turn{says(`active {"cursor":"a"}`)}, 12), says(`active {}`, event("b")))...)
	_, _ = s.read(t, client.Feed{})
	waits := s.waits()
	equal(t, waits[0] < 250*time.Millisecond && waits[11] >= 12*time.Second && waits[11] <= 18*time.Second, true)
	equal(t, waits[12] < 250*time.Millisecond, true)
}

func TestMissedHeartbeatsEndAStreamButASlowLoopDoesNot(t *testing.T) {
	var resumed time.Time
	var silence time.Duration
	s := pushing(turn{hang: true, lines: []string{`active {"cursor":"a","heartbeatMs":10000}`, event("b")}})
	got, _ := s.read(t, client.Feed{}, func(u client.Update) {
		if errors.Is(u.Err, client.ErrSilent) {
			silence = time.Since(resumed)
		}
		time.Sleep(time.Hour)
		resumed = time.Now()
	})
	equal(t, got, "started@a received@b interrupted@b")
	equal(t, silence, 25*time.Second)
}

func TestAFullBacklogResumesFromTheLastHandledEvent(t *testing.T) {
	for padding, held := range map[int]int{0: 1024, 1 << 20: 4} {
		var flood []string
		for i := range held + 10 {
			flood = append(flood, "event "+envelope("x", fmt.Sprintf(`,"cursor":"%d","pad":"%s"`, i+1, strings.Repeat(" ", padding))))
		}
		s := pushing(turn{hang: true, lines: append(flood, `heartbeat {"cursor":"end"}`)})
		got, _ := s.read(t, client.Feed{}, func(client.Update) { synctest.Wait() })
		n := strings.Count(got, "received")
		equal(t, n == held || n == held+1, true) // the loop may have taken one out in time
		equal(t, s.cursors(), fmt.Sprint("null ", n))
		equal(t, strings.Contains(got, "interrupted"), false)
	}
}

func TestLeavingTheLoopOrEndingItsContextEndsTheStream(t *testing.T) {
	open := turn{hang: true, lines: []string{`active {}`, event("a")}}
	s := pushing(open, open)
	for range s.follower().Follow(t.Context(), client.Feed{Name: "e"}) {
		break
	}
	equal(t, s.open, 0)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var errs []error
	for _, err := range s.follower().Follow(ctx, client.Feed{Name: "e"}) {
		errs = append(errs, err)
		cancel()
	}
	equal(t, slices.Equal(errs, []error{nil, context.Canceled}), true)
	equal(t, s.open, 0)
}
