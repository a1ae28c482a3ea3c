package receipt

import (
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/internal/wake"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// maxNews bounds each kind of news between two passes, and on a standby, where nobody reads it.
const maxNews = 256

// News is where the rest of the worker says what has happened. Its methods do no I/O and never block.
// The zero value is ready for use.
type News struct {
	stirred wake.Signal

	mu     sync.Mutex
	unread digest
}

// digest is the news since the last pass.
type digest struct {
	changed  map[string]change         // by event id
	overflow bool                      // changed lacks some
	answered map[message.ID]message.ID // by conversation: its latest message that was answered
	refused  map[inbox.Reason]refusal  // the latest for each reason
}

// change is what was heard of an event. A greater one tells more.
type change int

const (
	echoed   change = iota // a part of its reply is in Discord
	troubled               // it was given up, or its reply failed or is in doubt
	answered
)

// refusal is a message that was meant for the bot, and is no event.
type refusal struct {
	channel, message message.ID
	written          time.Time
}

// Taken says that an agent got some event. The tracker must know which by now.
func (n *News) Taken() { n.stirred.Fire() }

// GaveUp says that a subscriber will not get an event.
func (n *News) GaveUp(g subscription.GiveUp) {
	n.add(func(d *digest) { d.change(g.EventID, troubled) })
}

// Settled says that an entry of the ledger is sent, has failed or is in doubt. Only a reply counts.
func (n *News) Settled(e reply.Entry) {
	if e.Key != "" {
		return
	}
	sent := e.State() == reply.Sent
	n.add(func(d *digest) {
		if !sent {
			d.change(e.EventID, troubled)
			return
		}
		d.change(e.EventID, answered)
		d.answer(e.Channel, e.Message)
	})
}

// Echoed takes a message of the bot from the gateway. One with a reference and a nonce is a reply, perhaps of another
// worker. Discord may give a reference to the private answer to a click too, but that has no nonce.
func (n *News) Echoed(m message.Message) {
	if m.Reference == nil || m.Nonce == "" {
		return
	}
	n.add(func(d *digest) {
		d.answer(m.Channel, m.Reference.Message)
		for _, eventID := range inbox.EventIDs(m.Reference.Message) {
			d.change(eventID, echoed)
		}
	})
}

// Refused says that a trusted person's message to the bot is no event.
func (n *News) Refused(m message.Message, reason inbox.Reason) {
	n.add(func(d *digest) {
		if m.ID > d.refused[reason].message {
			d.refused[reason] = refusal{m.Channel, m.ID, m.Time}
		}
	})
}

func (n *News) add(note func(*digest)) {
	n.mu.Lock()
	if n.unread.changed == nil {
		n.unread = digest{
			changed: map[string]change{}, answered: map[message.ID]message.ID{}, refused: map[inbox.Reason]refusal{},
		}
	}
	note(&n.unread)
	n.mu.Unlock()
	n.stirred.Fire()
}

func (n *News) take() (unread digest) {
	n.mu.Lock()
	defer n.mu.Unlock()
	unread, n.unread = n.unread, digest{}
	return unread
}

func (d *digest) change(eventID string, what change) {
	if len(d.changed) >= maxNews {
		d.overflow = true
		return
	}
	d.changed[eventID] = max(d.changed[eventID], what)
}

func (d *digest) answer(channel, question message.ID) {
	if latest, known := d.answered[channel]; known || len(d.answered) < maxNews {
		d.answered[channel] = max(latest, question)
	}
}
