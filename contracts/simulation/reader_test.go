package simulation

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
	"github.com/earshot-mcp/earshot/core/worker"
)

// Readers cost time, so only some seeds have them, and fewer still go on for another hour.
const readersEvery, lateChannelEvery = 4, 32

var (
	errCut        = protocol.Unavailable.Errorf("the connection has died")
	longHeartbeat = new(float64(5 * time.Minute / time.Millisecond))
)

// audience is all who read the log by a cursor of their own.
type audience struct {
	readers []*reader
	tried   map[*said]bool           // questions that an agent has tried to answer
	blind   map[message.ID]time.Time // when a worker last gave up looking for forgotten replies there
	// worstClock is the most that a clock has been wrong. A channel's hour is as exact as the worker's clock.
	worstClock time.Duration
}

// startReaders gives some histories a stream, a poller and a channel.
func (w *world) startReaders() {
	if w.seed%readersEvery != 2 {
		return
	}
	r := w.dice("readers")
	w.tasks.Go(w.newReader("stream", pick(r, tool.DMEvent, tool.MentionEvent)).stream)
	w.tasks.Go(w.newReader("poll", pick(r, tool.DMEvent, tool.MentionEvent)).poll)
	w.tasks.Go(func() {
		for ended := true; ended; {
			ended = w.newReader("channel", pick(r, "", "", tool.DMEvent)).channel(upTo(r, pick(r, 10*time.Minute, 2*time.Hour)))
			ended = ended && pause(w.ctx, upTo(r, 5*time.Minute))
		}
	})
}

// startLateChannel opens a channel when some of the story is more than an hour old.
func (w *world) startLateChannel() {
	if w.seed%lateChannelEvery == 2 && w.machines == 1 {
		time.Sleep(time.Until(w.began.Add(time.Hour + upTo(w.story, 10*time.Minute))))
		w.tasks.Go(func() { w.newReader("late channel", "").channel(day) })
		time.Sleep(time.Minute)
	}
}

// rest waits between two attempts, now and then for so long that cleanup gets ahead.
func (r *reader) rest(ctx context.Context, usual time.Duration) bool {
	dice := r.w.dice("rest of " + r.kind)
	wait := upTo(dice, usual)
	r.w.locked(func() {
		if !r.w.ending && dice.IntN(20) == 0 {
			wait = upTo(dice, 20*time.Minute)
			r.w.trouble(wait)
		}
	})
	return pause(ctx, wait)
}

// lost decides whether a connection dies with something on its way. The caller holds the lock.
func (r *reader) lost(hop string) bool {
	if r.w.ending || r.w.dice(hop, r.kind).IntN(12) > 0 {
		return false
	}
	r.w.count("notice lost")
	return true
}

// connect calls any worker. An answer that passes through carry is lost if that worker or the connection has died.
func (r *reader) connect(ctx context.Context, call func(ctx context.Context, open *worker.Worker, carry func() error) error) error {
	var k *process
	var open *worker.Worker
	w := r.w
	if w.locked(func() { k, open = w.anyWorker(w.dice("worker for " + r.kind)) }); k == nil {
		pause(ctx, upTo(w.dice("dial of "+r.kind), 30*time.Second))
		return errCut
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(k.life, cancel)()
	r.server, r.asked = k, time.Now()
	return call(ctx, open, func() (err error) {
		time.Sleep(upTo(w.dice("way to "+r.kind), time.Millisecond))
		w.locked(func() {
			if !k.died.IsZero() || ctx.Err() != nil || r.lost("from the worker") {
				err = errCut
			}
		})
		return err
	})
}

// socket is a reader's way to the streams of the workers.
type socket struct {
	protocol.Feeds
	r      *reader
	choose func(*worker.Worker) protocol.Streamer
}

func (s socket) Stream(ctx context.Context, caller protocol.Caller, params protocol.StreamParams, send func(protocol.Notice) error) error {
	params.HeartbeatMs = longHeartbeat
	return s.r.connect(ctx, func(ctx context.Context, open *worker.Worker, carry func() error) error {
		return s.choose(open).Stream(ctx, caller, params, func(notice protocol.Notice) error {
			if err := carry(); err != nil {
				return err
			}
			return send(notice)
		})
	})
}

// stream reads through a server's relay, and comes back with its cursor when its own connection dies.
func (r *reader) stream() {
	w := r.w
	relay := feed.Relay(socket{r: r, choose: func(open *worker.Worker) protocol.Streamer { return open.Feeds() }}, nil)
	for params := (protocol.StreamParams{Position: protocol.Position{Name: r.name}}); r.rest(w.ctx, 5*time.Second); {
		_ = relay.Stream(w.ctx, protocol.Caller{Principal: owner}, params, func(notice protocol.Notice) error {
			w.mu.Lock()
			defer w.mu.Unlock()
			if r.lost("from the server") {
				return errCut
			}
			r.hear(notice)
			params.Cursor = &notice.Cursor
			return nil
		})
	}
}

func (r *reader) poll() {
	w := r.w
	params := protocol.PollParams{Position: protocol.Position{Name: r.name}, MaxEvents: new(3.0)}
	for more := false; more || r.rest(w.untilLastCall, 3*time.Minute) || pause(w.ctx, 4*time.Second); {
		more = false
		_ = r.connect(w.ctx, func(ctx context.Context, open *worker.Worker, carry func() error) error {
			result, err := open.Feeds().Poll(ctx, protocol.Caller{Principal: owner}, params)
			if err == nil && carry() == nil {
				w.locked(func() { r.hearPoll(result) })
				params.Cursor, more = &result.Cursor, result.HasMore
			}
			return err
		})
	}
}

// channel is one session of an agent, which resumes as mcpchannel does. It reports whether the session ended early.
func (r *reader) channel(length time.Duration) bool {
	w := r.w
	ctx, end := context.WithCancel(w.ctx)
	defer end()
	defer time.AfterFunc(length, func() {
		w.locked(func() {
			if !w.ending {
				r.gone = true
				end()
			}
		})
	}).Stop()
	trusted := socket{r: r, choose: (*worker.Worker).Trusted}
	for bookmark := (inbox.Bookmark{Name: r.name, Began: time.Now()}); ; {
		_ = trusted.Stream(ctx, protocol.Caller{}, bookmark.Params(time.Now()), func(notice protocol.Notice) error {
			w.locked(func() { r.hear(notice) })
			bookmark.Pass(notice)
			return nil
		})
		if !r.rest(ctx, 5*time.Second) {
			return w.ctx.Err() == nil
		}
	}
}
