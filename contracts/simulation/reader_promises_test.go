package simulation

import (
	"slices"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/core/protocol"
)

// reader is a stream, a poller or one session of a channel, and the record of what has reached it.
type reader struct {
	w          *world
	kind, name string // an empty name is both event types
	gone       bool   // it ended before the history did

	server *process  // of its latest call
	asked  time.Time // when that began

	at      *node // its cursor
	got     map[*said]bool
	opened  time.Time // when its first notice came
	lastGap time.Time

	// Of a channel:
	backlog  time.Time // what was recorded before this must be marked as missed
	restored time.Time // and what was written before this
	liveFrom time.Time // what was written after this must not be
	hour     time.Time // what was written before this may be left out, since the channel was told so
	left     int       // how many more it may be spared, by the count that it was told
	rewound  bool      // it was told of a loss instead
}

func (w *world) newReader(kind, name string) *reader {
	r := &reader{w: w, kind: kind, name: name, got: map[*said]bool{}}
	w.locked(func() { w.audience.readers = append(w.audience.readers, r) })
	return r
}

func (r *reader) isChannel() bool { return strings.HasSuffix(r.kind, "channel") }

func (r *reader) reads(name string) bool { return name != "" && (r.name == "" || r.name == name) }

func (r *reader) mayHave(m *said) bool {
	return r.reads(m.name) && (!r.isChannel() || r.w.trusts(m.Author.ID))
}

func (r *reader) isOwed(m *said) bool {
	return r.mayHave(m) && (!r.isChannel() || !r.w.audience.tried[m] && !m.Time.Before(r.hour))
}

// hearPoll takes a result as the notices that a stream would have sent.
func (r *reader) hearPoll(result protocol.PollResult) {
	if result.Truncated {
		loss := result.Cursor
		if len(result.Events) > 0 {
			loss = r.w.model.log.Cursor(r.w.model.nodes[result.Events[0].Cursor].parent.Point).String()
		}
		r.hear(protocol.Notice{Kind: protocol.ActiveNotice, Cursor: loss, Truncated: true})
	}
	for _, e := range result.Events {
		r.hear(protocol.Notice{Kind: protocol.EventNotice, Cursor: e.Cursor, Event: &e})
	}
	r.hear(protocol.Notice{Kind: protocol.HeartbeatNotice, Cursor: result.Cursor})
}

// hear checks one notice that has arrived. Each must itself account for all that its cursor passes.
func (r *reader) hear(notice protocol.Notice) {
	w, to := r.w, r.w.model.nodes[notice.Cursor]
	if to == nil {
		w.breach("order: the %s got a cursor that no log has held", r.kind)
		return
	}
	w.note("%s: %s at %d, truncated %t, missed %t, left %d", r.kind, notice.Kind, to.Position, notice.Truncated, notice.Missed, notice.Left)
	if r.at == nil {
		r.open(notice, to)
	}
	if notice.Truncated {
		r.hearLoss(notice)
	}
	passed := to
	if notice.Event != nil {
		r.checkEvent(notice, to)
		passed = to.parent
	}
	// Only a restore takes a reader back, or cleanup a channel.
	mayGoBack := notice.Truncated && (len(w.model.restores) > 0 || r.isChannel() && !r.at.pruned.IsZero())
	if !passed.reaches(r.at) && !mayGoBack {
		w.breach("order: the %s went from %d to %d, against the log", r.kind, r.at.Position, to.Position)
	}
	r.checkPassed(passed, notice.Truncated)
	r.at = to
}

func (r *reader) open(notice protocol.Notice, first *node) {
	r.at, r.opened = first, time.Now()
	if !r.isChannel() {
		return
	}
	r.backlog, r.liveFrom = r.asked, time.Now()
	if notice.Left > 0 {
		r.hour = time.Now().Add(-time.Hour + r.w.clockError())
		r.w.count("channel told of older events")
	}
	unanswered := 0
	for n := first; n.parent != nil; n = n.parent {
		if n.IsGap() || !n.pruned.IsZero() || !r.mayHave(n.said) || r.w.audience.tried[n.said] {
			continue
		}
		if unanswered++; r.isOwed(n.said) {
			r.w.breach("silent loss: a new channel began after %s", n.ID)
		}
	}
	r.left = notice.Left - unanswered
	if r.left < 0 {
		r.w.breach("silent loss: a new channel left %d events, and counted %d", unanswered, notice.Left)
	}
}

func (r *reader) hearLoss(notice protocol.Notice) {
	w := r.w
	r.lastGap = time.Now()
	w.count(r.kind + " told of a loss")
	if notice.Backlog == nil {
		return
	}
	r.rewound = true
	r.liveFrom, r.hour = time.Now().Add(r.w.clockError()), r.opened.Add(-time.Hour+r.w.clockError())
	if !w.head().reaches(r.at) && r.server.store == w.store {
		r.restored = w.model.restores[len(w.model.restores)-1].Add(-r.w.clockError())
		w.count("restore under a channel")
	}
}

// head returns the last entry of the store that is in use.
func (w *world) head() *node {
	bounds, err := w.store.Bounds(decided(w.ctx))
	if err != nil {
		panic(err)
	}
	return w.model.at(bounds.Head)
}

// checkPassed looks at the entries from the reader's cursor up to n, none of which it was given.
func (r *reader) checkPassed(n *node, reported bool) {
	for ; !r.at.reaches(n); n = n.parent {
		switch {
		case n.IsGap() && r.reads(n.Name) && !reported:
			r.w.breach("silent loss: the %s passed the gap at %d unawares", r.kind, n.Position)
		case n.IsGap() || !r.mayHave(n.said):
		case !r.isOwed(n.said) && !r.w.audience.tried[n.said]:
			r.left--
			if r.left < 0 && !r.rewound {
				r.w.breach("silent loss: the channel left %s without counting it", n.ID)
			}
		case !r.isOwed(n.said):
			if len(n.said.replies) > 0 && r.w.model.restoredBetween(n.said.replies[0].at, n.at) {
				r.w.count("channel spared a forgotten answer")
			}
		case !reported || n.pruned.IsZero():
			r.w.breach("silent loss: the %s passed %s at %d, reported %t", r.kind, n.ID, n.Position, reported)
		default:
			r.w.count("reader overtaken by cleanup")
		}
	}
}

func (r *reader) checkEvent(notice protocol.Notice, n *node) {
	w, m := r.w, n.said
	if m == nil || notice.Event.EventID != n.ID || !r.mayHave(m) {
		w.breach("admission: the %s got %s at %d", r.kind, notice.Event.EventID, n.Position)
		return
	}
	r.got[m] = true
	w.count("event by " + r.kind)
	mustBeMissed := n.at.Before(r.backlog) || m.at.Before(r.restored)
	if notice.Missed && (!r.isChannel() || m.at.After(r.liveFrom) && n.at.After(r.liveFrom)) || !notice.Missed && mustBeMissed {
		w.breach("missed: the %s got %s with missed %t", r.kind, n.ID, notice.Missed)
	}
	if notice.Missed {
		w.count("event marked missed")
	}
	if r.isChannel() && len(m.replies) > 0 && !r.excusesAnswer(m) {
		w.breach("admission: the channel got %s, which is answered", n.ID)
	}
}

// excusesAnswer reports whether the worker could not have known of a question's reply.
func (r *reader) excusesAnswer(m *said) bool {
	answered := m.replies[0].at
	unreadable := m.deleted || r.w.audience.blind[m.Channel].After(r.asked) ||
		r.w.discord.accessTo(m.Channel).had(r.asked, time.Now(), pastless) // Discord then shows an empty history
	return r.server.heldUntil.Load() > answered.UnixNano() || unreadable && r.w.model.restoredBetween(answered, time.Now())
}

// judge wants a reader that has stayed to be up to date, and to have each message or a report that came after it.
func (r *reader) judge() {
	w := r.w
	if r.gone {
		return
	}
	if r.at == nil || !w.head().reaches(r.at) {
		w.breach("silent loss: the %s has not found its place in the log", r.kind)
		return
	}
	r.checkPassed(w.head(), false)
	unreported := func(m *said) bool {
		// Whether the log must hold such a message, or a gap for it, is checked for the subscribers.
		closed := m.unseen || w.discord.accessTo(m.Channel).had(m.at, time.Now(), pastless, hidden, gone)
		// A message that a restore has undone, and that its writer has deleted, has left no trace.
		traceless := m.deleted && w.model.restoredBetween(m.at, time.Now())
		return !closed && !traceless && m.at.After(r.opened) && r.isOwed(m) && !r.got[m] && r.lastGap.Before(m.at) && w.due(m)
	}
	if i := slices.IndexFunc(w.discord.messages, unreported); i >= 0 {
		w.breach("silent loss: the %s got neither message %s nor a report", r.kind, w.discord.messages[i].ID)
	}
}
