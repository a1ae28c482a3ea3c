package simulation

import (
	"cmp"
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

// frame is the next thing on a gateway session: a message, a click, a cut, or else the end of a resume.
type frame struct {
	message *message.Message
	blanked *message.Message // the same for a session without Message Content
	update  *update          // if the message is not new
	click   *click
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

func (d *discord) frameOf(m *said, nonce string) frame {
	live := func(content bool) *message.Message {
		shown := d.show(m, content)
		shown.Place, shown.Nonce = d.place(m.Channel), nonce
		if !d.w.hidesVenue {
			shown.Venue = d.venue(m.Channel)
		}
		return &shown
	}
	return frame{message: live(d.w.content), blanked: live(false)}
}

func (d *discord) send(m *said, f frame) (dropped bool) {
	for _, session := range d.sessions() {
		switch n := d.w.dice("dispatch " + m.ID.String()).IntN(10); {
		case n == 0 && d.w.lossyGateway:
			dropped = true
			d.w.count("drop")
			continue
		case n == 1:
			session <- f
			d.w.count("duplicate")
		}
		session <- f
	}
	return dropped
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
	var lostAt time.Time // of the link; zero once the session has caught up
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
			k.frames, k.onClick = frames, l.Click
			w.count("new session")
		})
		lostAt = time.Time{}
		l.Up(false)
	}
	sitOut := func(o outage) bool {
		if wait(o.unnoticed) {
			lostAt = cmp.Or(lostAt, k.Now())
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
			k.deliver(f, l, lostAt)
		case f.click != nil:
			k.hearClick(f.click)
		case f.cut == nil:
			lostAt = time.Time{}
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

func (k api) deliver(f frame, l message.Listener, lostAt time.Time) {
	m := *f.blanked
	if l.Content {
		m = *f.message
	}
	if f.update == nil {
		if m.Text == "" {
			k.w.locked(func() { k.w.discord.hearBlank(m.ID) })
		}
		l.Message(m)
		return
	}
	k.w.locked(func() { k.hearUpdate(f.update.of, m.Edited, lostAt) })
	if f.update.partial {
		k.w.locked(func() { k.w.count("partial update") })
		m = message.Message{ID: m.ID, Channel: m.Channel, Edited: m.Edited, Place: pick(k.dice("partial"), m.Place, message.Place{})}
	}
	if l.Edit != nil {
		l.Edit(m, f.update.partial)
	}
}
