package simulation

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

// click is a press of a button, and what the model knows of it.
type click struct {
	message.Click
	on    *said
	label string
	at    time.Time

	inTime    bool // a worker got it while it could take it for fresh
	attempted bool // a worker set out to answer it
	answered  bool
}

// offer has people click on a new message: before its sender knows its id, soon, much later, or never.
func (d *discord) offer(m *said) {
	w, r := d.w, d.w.dice("people at "+m.ID.String())
	buttons := m.sent.enclosure().Buttons
	for _, other := range d.asks {
		shared := slices.ContainsFunc(other.sent.enclosure().Buttons, func(b message.Button) bool { return b.ID == buttons[0].ID })
		if shared && other.sent.by.speech != m.sent.by.speech {
			w.breach("ask: a button of %s fits %s", m.sent.by.speech, other.sent.by.speech)
		}
	}
	d.asks = append(d.asks, m)
	for range r.IntN(3) {
		wait := upTo(r, pick(r, 50*time.Millisecond, 2*time.Second, 20*time.Second, 5*time.Minute))
		// A second click follows so soon that the first is still under way.
		for _, wait := range []time.Duration{wait, wait + upTo(r, 10*time.Millisecond)}[:pick(r, 1, 1, 2)] {
			w.tasks.Go(func() {
				if pause(w.ctx, wait) {
					w.locked(func() { d.click(m, w.dice("click on "+m.ID.String())) })
				}
			})
		}
	}
}

// click presses any button that a message has had, since a screen can be out of date.
func (d *discord) click(m *said, r *rand.Rand) {
	w, button, person := d.w, pick(r, m.sent.enclosure().Buttons...), authorID
	if d.channel(m.Channel) != nil {
		person = pick(r, authorID, authorID, authorID, friendID, strangerID)
	}
	c := &click{
		Click: message.Click{ID: d.newID(), Token: "a token", Channel: m.Channel, Message: m.ID, User: person, Button: button.ID},
		on:    m, label: button.Label, at: time.Now(),
	}
	d.clicks = append(d.clicks, c)
	w.note("%s clicks %s on %s, as %s", person, c.label, m.ID, c.ID)
	if w.model.forgot(m.at) {
		w.count("click on a forgotten ask")
	}
	if len(d.sessions()) == 0 {
		w.count("click while away")
	}
	for _, k := range w.processes {
		switch {
		case k == nil || k.frames == nil:
		case time.Now().Before(d.cutUntil):
			k.frames <- frame{click: c} // a resume replays it
		default:
			// It does not queue behind messages.
			k.AfterFunc(upTo(r, pick(r, 20*time.Millisecond, 20*time.Millisecond, 20*time.Millisecond, 8*time.Second)), func() { k.hearClick(c) })
		}
	}
}

func (k *process) hearClick(c *click) {
	var hear func(message.Click)
	k.w.locked(func() {
		if k.frames != nil && k.onClick != nil {
			hear = k.onClick
			k.w.heardClick(k, c)
		}
	})
	if hear != nil {
		hear(c.Click)
	}
}

func (k api) AnswerClick(ctx context.Context, asked message.Click, answer message.ClickAnswer) error {
	w := k.w
	var c *click
	w.locked(func() {
		c = w.discord.clicks[slices.IndexFunc(w.discord.clicks, func(c *click) bool { return c.Click == asked })]
		c.attempted = true
	})
	return refusable(request(ctx, k, "AnswerClick "+c.ID.String(), func(d *discord) *message.Fault {
		switch {
		case c.answered:
			return &message.Fault{Kind: message.Refused, Status: 400, Code: 40060}
		case time.Since(c.at) > 3*time.Second:
			return &message.Fault{Kind: message.Refused, Status: 404, Code: 10062}
		}
		c.answered = true
		w.answeredClick(c, answer)
		if answer.Revised != "" {
			d.reword(k.process, c.on, answer.Revised)
		}
		return nil
	}))
}
