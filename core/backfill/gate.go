package backfill

import (
	"context"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/internal/wake"
	"github.com/earshot-mcp/earshot/core/message"
)

const maxHold = 30 * time.Second

// gate holds back live messages until their conversation has caught up with the current session.
type gate struct {
	config Config
	needed wake.Signal // a pass is needed now

	turn    chan struct{} // held while the fields below are used, and while messages go to the inbox
	session int           // counts new sessions
	linked  bool
	behind  bool       // no complete pass has begun in this session
	newest  message.ID // of the messages that were offered
	opened  map[message.ID]bool
	held    []*hold // the oldest first
}

// hold is the waiting messages of one conversation.
type hold struct {
	channel  message.ID
	messages []inbox.Arrival
	release  func()
}

// moment is the gate's state when a read begins. The read settles nothing for a later session.
type moment struct {
	session int
	outage  bool // the gateway may have missed messages
	behind  bool
	linked  bool
	newest  message.ID
	waiting []message.ID
}

func newGate(config Config) *gate { return &gate{config: config, turn: make(chan struct{}, 1)} }

func (g *gate) lock() (unlock func()) {
	g.turn <- struct{}{}
	return func() { <-g.turn }
}

func (g *gate) up(resumed bool) {
	defer g.lock()()
	if g.linked = true; !resumed {
		g.session++
		g.behind, g.opened = true, map[message.ID]bool{}
		g.needed.Fire()
	}
}

func (g *gate) down() {
	defer g.lock()()
	g.linked = false
}

func (g *gate) now() moment {
	defer g.lock()()
	m := moment{session: g.session, outage: g.behind || !g.linked, behind: g.behind, linked: g.linked, newest: g.newest}
	for _, h := range g.held {
		// A conversation of unknown place may be a stranger's DM, which must not be read as the guild's.
		if slices.ContainsFunc(h.messages, func(a inbox.Arrival) bool { return a.Place.Kind != 0 }) {
			m.waiting = append(m.waiting, h.channel)
		}
	}
	return m
}

func (g *gate) offer(ctx context.Context, m inbox.Arrival) {
	if wake.Take(ctx, g.turn) != nil {
		return // as the inbox does when ctx ends; the next pass recovers the message
	}
	defer func() { <-g.turn }()
	g.newest = max(g.newest, m.ID)
	if i := slices.IndexFunc(g.held, func(h *hold) bool { return h.channel == m.Channel }); i >= 0 {
		g.held[i].messages = append(g.held[i].messages, m)
		return
	}
	if !g.behind || g.opened[m.Channel] || g.config.LookBack == 0 {
		g.config.Inbox.OfferArrivals(ctx, []inbox.Arrival{m})
		return
	}
	h := &hold{channel: m.Channel, messages: []inbox.Arrival{m}}
	stop := g.config.Clock.AfterFunc(maxHold, func() {
		defer g.lock()()
		if slices.Contains(g.held, h) && ctx.Err() == nil {
			g.config.Logger.Warn("live messages go ahead of history that could not be read in time", "channel", h.channel)
			g.let(h.channel)
		}
	})
	h.release = func() {
		stop()
		g.config.Inbox.OfferArrivals(ctx, h.messages)
	}
	g.held = append(g.held, h)
	g.needed.Fire()
}

// beforeHeld returns the id just below the held messages of a conversation, or zero if it has none.
func (g *gate) beforeHeld(channel message.ID) message.ID {
	defer g.lock()()
	if i := slices.IndexFunc(g.held, func(h *hold) bool { return h.channel == channel }); i >= 0 {
		for _, m := range g.held[i].messages {
			if !m.Edit { // an edit's id says nothing of when it came
				return m.ID - 1
			}
		}
	}
	return 0
}

// open lets one conversation through.
func (g *gate) open(since moment, channel message.ID) {
	defer g.lock()()
	if since.session == g.session && g.behind {
		g.let(channel)
	}
}

// openAll ends the catch-up.
func (g *gate) openAll(since moment) {
	defer g.lock()()
	if since.session == g.session {
		for len(g.held) > 0 {
			g.let(g.held[0].channel)
		}
		g.behind, g.opened = false, nil
	}
}

func (g *gate) let(channel message.ID) {
	g.opened[channel] = true
	g.held = slices.DeleteFunc(g.held, func(h *hold) bool {
		if h.channel == channel {
			h.release()
		}
		return h.channel == channel
	})
}
