package simulation

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/message"
)

// frame is the next thing on a gateway session: a message, a cut, or else the end of a resume.
type frame struct {
	message *message.Message
	cut     *outage
}

type outage struct {
	unnoticed, length time.Duration
	resumable         bool
}

// session returns nil unless a worker has one.
func (d *discord) session() chan frame {
	if k := d.w.worker; k != nil {
		return k.frames
	}
	return nil
}

func (d *discord) dispatch(m *said, nonce string) {
	session := d.session()
	if session == nil {
		return
	}
	live := m.Message
	live.Place, live.Nonce = d.place(m.Channel), nonce
	switch n := d.w.dice("dispatch " + m.ID.String()).IntN(10); {
	case n == 0 && d.w.lossyGateway:
		m.dropped = true
		d.w.count("drop")
		return
	case n == 1:
		session <- frame{message: &live}
		d.w.count("duplicate")
	}
	session <- frame{message: &live}
}

func (d *discord) cut(o outage) {
	if session := d.session(); session != nil && time.Now().After(d.cutUntil) {
		d.cutUntil = d.w.trouble(o.unnoticed + o.length + time.Second)
		d.w.note("the gateway's link dies: %+v", o)
		session <- frame{cut: &o}
	}
}

// paced gives each message that core queues an instant of its own. Otherwise the scheduler would
// decide which of those that are released together share a commit, and a seed would not repeat.
type paced struct{ context.Context }

func (p paced) Done() <-chan struct{} {
	time.Sleep(time.Nanosecond)
	return p.Context.Done()
}

func (k *worker) listen(history *backfill.Service) {
	w := k.w
	frames := make(chan frame, 1024)
	identify := func() {
		w.locked(func() {
			for len(frames) > 0 {
				<-frames
			}
			k.frames = frames
			w.count("new session")
		})
		history.Up(false)
	}
	if pause(k.ctx, upTo(w.dice("identify"), 2*time.Second)) {
		identify()
	}
	for k.ctx.Err() == nil {
		select {
		case <-k.ctx.Done():
		case f := <-frames:
			time.Sleep(upTo(w.dice("frame"), 2*time.Millisecond))
			switch {
			case f.message != nil:
				if f.message.Author.ID == botID { // an echo may come before or after the answer to its request
					time.Sleep(upTo(w.dice("echo"), restLatency/2))
				}
				k.desk.Ledger.Echo(k.ctx, *f.message)
				history.Offer(paced{k.ctx}, *f.message)
			case f.cut == nil:
				history.Up(true)
			case !k.sitOut(*f.cut, history):
			case f.cut.resumable:
				w.locked(func() { w.count("resume") })
				frames <- frame{} // after what was missed
			default:
				identify()
			}
		}
	}
}

// sitOut reports whether the worker has outlived the outage.
func (k *worker) sitOut(o outage, history *backfill.Service) bool {
	pause(k.ctx, o.unnoticed)
	history.Down()
	return pause(k.ctx, o.length)
}
