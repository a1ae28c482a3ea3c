package simulation

import (
	"context"
	"time"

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

// sessions returns the open ones. A frozen worker still has its own after another has taken over.
func (d *discord) sessions() (open []chan frame) {
	for _, k := range d.w.processes {
		if k != nil && k.frames != nil {
			open = append(open, k.frames)
		}
	}
	return open
}

func (d *discord) dispatch(m *said, nonce string) {
	live := m.Message
	live.Place, live.Nonce = d.place(m.Channel), nonce
	for _, session := range d.sessions() {
		switch n := d.w.dice("dispatch " + m.ID.String()).IntN(10); {
		case n == 0 && d.w.lossyGateway:
			m.dropped = true
			d.w.count("drop")
			continue
		case n == 1:
			session <- frame{message: &live}
			d.w.count("duplicate")
		}
		session <- frame{message: &live}
	}
}

func (d *discord) cut(o outage) {
	if sessions := d.sessions(); len(sessions) > 0 && time.Now().After(d.cutUntil) {
		d.cutUntil = d.w.trouble(o.unnoticed + o.length + time.Second)
		d.w.note("the gateway's link dies: %+v", o)
		for _, session := range sessions {
			session <- frame{cut: &o}
		}
	}
}

// Listen implements message.Gateway.
func (k api) Listen(ctx context.Context, l message.Listener) error {
	w := k.w
	defer w.locked(func() { k.frames = nil })
	// wait reports whether Listen has outlived a pause, and any freeze in it.
	wait := func(d time.Duration) bool {
		pause(ctx, d)
		k.await("gateway")
		return ctx.Err() == nil && k.life.Err() == nil
	}
	frames := make(chan frame, 1024)
	identify := func() {
		w.locked(func() {
			for len(frames) > 0 {
				<-frames
			}
			k.frames = frames
			w.count("new session")
		})
		l.Up(false)
	}
	sitOut := func(o outage) bool {
		if wait(o.unnoticed) {
			l.Down("the link died")
		}
		return wait(o.length)
	}
	if wait(upTo(k.dice("identify"), 2*time.Second)) {
		identify()
	}
	for {
		var f frame
		select {
		case <-ctx.Done():
		case f = <-frames:
		}
		latency := 2 * time.Millisecond
		if f.message != nil && f.message.Author.ID == botID {
			latency = restLatency / 2 // an echo may come before or after the answer to its request
		}
		switch {
		case !wait(upTo(k.dice("frame"), latency)):
			return nil
		case f.message != nil:
			l.Message(*f.message)
		case f.cut == nil:
			l.Up(true)
		case !sitOut(*f.cut):
		case f.cut.resumable:
			w.locked(func() { w.count("resume") })
			frames <- frame{} // after what was missed
		default:
			identify()
		}
	}
}
