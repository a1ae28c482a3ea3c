package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/worker"
)

const (
	hookOrigin = "https://agent.example/"
	secret     = "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
)

var (
	fine = callback.Outcome{Status: 204}
	down = callback.Outcome{Fault: callback.Unreachable}
	// lostAck is the one failure after which the receiver has the post.
	lostAck = callback.Outcome{Fault: callback.AnswerTimeout}

	// moods are the ways in which a receiver fails; each post meets one outcome of its mood.
	moods = [][]callback.Outcome{
		{down},
		{{Status: 503, RetryAfter: 20 * time.Second}},
		{{Status: 500}, {Status: 500}, {Status: 500}, fine},
		{{Status: 410}, fine},
		{{Status: 422}, {Status: 422}, {Status: 422}, fine},
		{lostAck, fine},
		{down, lostAck, {Status: 500}, {Status: 410}, fine},
	}
)

// subscriber is the client of one event type: it keeps a cursor, refreshes, and receives.
type subscriber struct {
	w      *world
	name   string
	cursor *string
	moves  int // how often a webhook has set the cursor
	// wentBack says that the cursor came with a late request, and so may lie before events that were given up.
	wentBack bool

	faults                 []callback.Outcome
	faultsUntil, awayUntil time.Time

	heard   []receipt           // first deliveries, in their order
	first   map[*said]time.Time // when each came
	refused map[*node]bool      // events to which it has said no
	reports []report
	replays []time.Time // when it subscribed anew with a cursor that went back
}

type receipt struct {
	*node
	at   time.Time
	late bool // it left a worker that then froze, and arrived after another had taken over
}

// report is a gap or a truncated result. One that was not heard was at least offered.
type report struct {
	through *node
	at      time.Time
	heard   bool
}

func newSubscriber(w *world, name string) *subscriber {
	return &subscriber{w: w, name: name, first: map[*said]time.Time{}, refused: map[*node]bool{}}
}

// stay subscribes again and again from the stored cursor. The server decides whether that is a refresh.
func (s *subscriber) stay() {
	w := s.w
	for wait := upTo(w.dice(s.name), time.Second); pause(w.ctx, wait); {
		if wait = time.Minute + upTo(w.dice(s.name), time.Minute); s.subscribe() {
			wait = w.ttl/4 + upTo(w.dice(s.name), w.ttl/4)
		}
	}
}

// subscribe makes one call, unless the subscriber is away, and reports whether it was answered.
func (s *subscriber) subscribe() (answered bool) {
	w := s.w
	var moves int
	var k *process
	var open *worker.Worker
	params := protocol.SubscribeParams{
		Name: s.name, TTLMs: new(float64(w.ttl.Milliseconds())),
		Delivery: protocol.Delivery{Mode: protocol.Webhook, URL: hookOrigin + s.name, Secret: secret},
	}
	w.locked(func() {
		if params.Cursor, moves = s.cursor, s.moves; time.Now().After(s.awayUntil) {
			k, open = w.anyWorker(w.dice("worker for " + s.name))
		}
	})
	if k == nil {
		return false
	}
	asked := time.Now()
	result, err := open.Events().Subscribe(k.life, protocol.Caller{Principal: owner, Dialect: w.dialect}, params)
	if err == nil {
		w.locked(func() { answered = s.subscribed(result, k, asked, moves) })
	}
	return answered
}

// subscribed takes a result, and reports whether it arrived.
func (s *subscriber) subscribed(result protocol.SubscribeResult, k *process, asked time.Time, moves int) (answered bool) {
	w, at := s.w, s.w.model.nodes[result.Cursor]
	if answered = k.died.IsZero(); answered && s.cursor != nil && !w.ending && w.dice("answer to "+s.name).IntN(8) == 0 {
		answered = false
		w.count("answer to a subscribe lost")
	}
	w.note("%s: subscribed at %d, truncated %t, answered %t", s.name, at.Position, result.Truncated, answered)
	if result.Truncated {
		s.reports = append(s.reports, report{at, asked, answered})
		w.count("truncated heard")
	}
	if result.DeliveryStatus == nil && s.wentBack {
		s.replays = append(s.replays, asked)
	}
	switch {
	case !answered:
		return false
	case result.DeliveryStatus != nil:
		w.count("refresh")
	case s.cursor != nil:
		w.count("resubscribe")
	}
	if s.moves == moves { // as in core/client, a delivery knows better
		s.cursor, s.wentBack = &result.Cursor, false
	}
	return true
}

// post is a webhook's body.
type post struct {
	Type                       protocol.ControlType
	Challenge, Cursor, EventID string
	Data                       inbox.Payload
}

func (k *process) Post(ctx context.Context, request callback.Request) callback.Outcome {
	outcome, s := down, k.w.subscriberOf(request.URL[len(hookOrigin):])
	var holder *process
	k.w.locked(func() { holder = k.w.holder })
	err := k.call(ctx, "Post to "+s.name, 40*time.Millisecond, func() error {
		var p post
		if err := json.Unmarshal(request.Body, &p); err != nil {
			k.w.breach("a webhook is not JSON: %v", err)
		}
		outcome = s.receive(p, k.w.holder != holder)
		return nil
	})
	if err == nil && outcome.Fault == lostAck.Fault {
		pause(ctx, 10*time.Second)
		k.await("timeout of " + s.name)
	}
	return outcome
}

func (s *subscriber) receive(p post, late bool) callback.Outcome {
	w, outcome := s.w, fine
	if time.Now().Before(s.faultsUntil) {
		outcome = pick(w.dice("mood of "+s.name), s.faults...)
	}
	if p.Type == protocol.Gap && w.refusesGaps && outcome.Accepted() {
		outcome = callback.Outcome{Status: 400}
	}
	taken := outcome.Accepted() || outcome.Fault == lostAck.Fault
	if p.Type == protocol.Verification {
		outcome.Body = fmt.Appendf(nil, `{"challenge":%q}`, p.Challenge)
		return outcome
	}
	n := w.model.nodes[p.Cursor]
	if n == nil {
		w.breach("order: %s got %s%s with a cursor that no log has held", s.name, p.Type, p.EventID)
		return outcome
	}
	w.note("%s: %s%s at %d, status %d, taken %t", s.name, p.Type, p.EventID, n.Position, outcome.Status, taken)
	if taken {
		s.cursor, s.wentBack = &p.Cursor, late
		s.moves++
		if late {
			w.count("request of a frozen worker arrives late")
		}
		if !outcome.Accepted() {
			w.count("lost acknowledgement")
		}
	}
	switch {
	case p.Type == protocol.Gap:
		if s.reports = append(s.reports, report{n, time.Now(), taken}); taken {
			w.count("gap heard")
		}
	case !s.checkEnvelope(p, n):
	case taken:
		s.take(n, late)
	case outcome.Connected():
		s.refused[n] = true
	}
	return outcome
}

func (s *subscriber) take(n *node, late bool) {
	if _, repeated := s.first[n.said]; repeated {
		s.w.count("event repeated")
	} else {
		s.first[n.said] = time.Now()
		s.heard = append(s.heard, receipt{n, time.Now(), late})
		s.w.count("event delivered")
	}
	s.w.work(n.ID, n.said)
	if r := s.w.dice("agent " + n.ID); r.IntN(2) == 0 {
		s.w.answer(n.ID, n.said, r)
	}
}
