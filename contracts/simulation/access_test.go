package simulation

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

// level is what the bot may do in a channel and its threads, from most to least.
type level int

const (
	open     level = iota
	pastless       // it may view the channel, but not read its history
	hidden
	gone // the channel is deleted
)

// access is a channel's level, and how it came to be.
type access struct {
	level   level
	changes []accessChange
}

type accessChange struct {
	at     time.Time
	to     level
	marked bool       // whether the store had a mark for the channel then
	passed message.ID // up to which complete passes had read the guild then
}

// had reports whether the level was one of some at any time in a span.
func (a *access) had(from, to time.Time, levels ...level) bool {
	for i, change := range a.changes {
		lasted := i+1 == len(a.changes) || !a.changes[i+1].at.Before(from)
		if lasted && !change.at.After(to) && slices.Contains(levels, change.to) {
			return true
		}
	}
	return false
}

// root returns the channel whose permissions a conversation has.
func (d *discord) root(id message.ID) message.ID {
	if c := d.channel(id); c != nil && c.Parent != 0 {
		return c.Parent
	}
	return id
}

func (d *discord) accessTo(id message.ID) *access {
	if a := d.access[d.root(id)]; a != nil {
		return a
	}
	return &access{} // a DM
}

func (d *discord) refusal(channel message.ID, needs level) error {
	switch level := d.accessTo(channel).level; {
	case level <= needs:
		return nil
	case level == gone:
		return &message.Fault{Kind: message.Refused, Status: 404, Code: 10003}
	}
	return &message.Fault{Kind: message.Refused, Status: 403, Code: 50001}
}

// changeAccess takes a permission away, gives it back, or deletes a channel.
func (d *discord) changeAccess(r *rand.Rand) {
	c := pick(r, d.channels[:2]...)
	a, to := d.access[c.ID], pick(r, pastless, pastless, pastless, hidden, hidden, gone)
	if a.level != open && r.IntN(4) > 0 {
		to = open
	}
	if a.level == gone || a.level == to {
		return
	}
	scope, _ := d.mark(0)
	a.level, a.changes, c.Overwrites = to, append(a.changes, accessChange{time.Now(), to, d.marked(c.ID), scope.Last}), nil
	if to == pastless {
		c.Overwrites = []message.Overwrite{{ID: botID, Deny: message.ReadHistory}}
	}
	d.w.count([]string{"access given back", "history closed", "channel hidden", "channel deleted"}[to])
	d.w.note("that is channel %s", c.ID)
}

// upset follows each step of the story. In two histories of three it now and then blocks the worker at
// Discord's edge, sets a clock, or changes what the bot may read.
func (w *world) upset() {
	switch r := w.dice("upset"); {
	case w.seed%3 == 0:
	case r.IntN(40) == 0:
		w.discord.blockedUntil = w.trouble(upTo(r, pick(r, time.Second, 30*time.Second, 5*time.Minute)))
		w.note("the edge blocks every request for %s", time.Until(w.discord.blockedUntil))
	case r.IntN(15) == 0:
		w.setClock(r)
	case r.IntN(12) == 0:
		w.discord.changeAccess(r)
	}
}

// lostToClosedHistory reports whether a message could not be read, and either that loss was reported or no
// worker could have known of it. A report may name the thread's channel, since a closed one hides its threads.
func (s *subscriber) lostToClosedHistory(m *said) bool {
	w, d := s.w, s.w.discord
	if len(m.logged) > 0 && !w.model.restoredBetween(m.at, time.Now()) {
		return false // the log has had it, so history is not why it was lost
	}
	a := d.accessTo(m.Channel)
	for _, warned := range slices.Concat(w.model.losses[m.Channel], w.model.losses[d.root(m.Channel)]) {
		gap := w.gapBefore(warned, s.name)
		if gap != nil && gap.at.After(m.at) && a.had(d.believedSince(m, warned), warned, pastless, hidden, gone) && s.told(gap) {
			w.count("loss by closed history")
			return true
		}
	}
	// These are the limits that docs/guarantees.md states.
	now := time.Now()
	switch {
	case !a.had(m.at, now, pastless, hidden, gone):
		return false
	case m.dropped && (a.closedUnread(m) || w.model.restoredBetween(m.at, now)):
		w.count("limit: skipped by the gateway where history is closed")
	case d.archivedUnmarked(m) && a.had(m.at, now, pastless):
		w.count("limit: archived where history is closed")
	case a.hiddenUnmarked(m.at, w.model.restoredBetween(m.at, now), d.surveys):
		w.count("limit: shown and hidden again between two passes")
	default:
		return false
	}
	return true
}

// believedSince returns when a message was written, or when the pass that gave it up had learned its permissions,
// if that was earlier. A worker that froze in between reports a gap where it could have read.
func (d *discord) believedSince(m *said, warned time.Time) time.Time {
	i, _ := slices.BinarySearchFunc(d.surveys, warned, time.Time.Compare)
	if i > 0 && d.surveys[i-1].Before(m.at) {
		return d.surveys[i-1]
	}
	return m.at
}

// closedUnread reports whether history was closed before a complete pass had gone over a message.
func (a *access) closedUnread(m *said) bool {
	return a.had(m.at, m.at, pastless, hidden, gone) || slices.ContainsFunc(a.changes, func(c accessChange) bool {
		return c.to != open && !c.at.Before(m.at) && c.passed < m.ID
	})
}

// hiddenUnmarked reports whether, after a time, the channel was hidden again before any pass had seen it back.
// A restored backup may be from before that pass. A mark lingers for a while, so it may be from before the first hiding.
func (a *access) hiddenUnmarked(after time.Time, restored bool, surveys []time.Time) bool {
	i := slices.IndexFunc(a.changes, func(c accessChange) bool { return c.to >= hidden && !c.at.Before(after) })
	if i <= 0 || !a.had(time.Time{}, after, hidden) {
		return false
	}
	lastSeenHidden := false
	for _, at := range surveys {
		if at.Before(a.changes[i].at) {
			lastSeenHidden = a.had(at, at, hidden)
		}
	}
	return !a.changes[i].marked || lastSeenHidden || restored
}

type archiving struct {
	at     time.Time
	marked bool // whether the store had a mark for the thread then
}

// archivedUnmarked reports whether a message's thread was archived while the store did not know of it, or a
// backup that may not know of it was restored later.
func (d *discord) archivedUnmarked(m *said) bool {
	return slices.ContainsFunc(d.archivings[m.Channel], func(a archiving) bool {
		return !a.at.Before(m.at) && (!a.marked || d.w.model.restoredBetween(a.at, time.Now()))
	})
}

func (d *discord) marked(channel message.ID) bool {
	_, found := d.mark(channel)
	return found
}

func (d *discord) mark(channel message.ID) (backfill.Mark, bool) {
	marks, _ := d.w.store.Marks(context.Background(), backfill.ScopeOf(d.w.scope, tool.MentionEvent)) // it cannot fail
	if i := slices.IndexFunc(marks, func(m backfill.Mark) bool { return m.Conversation == channel }); i >= 0 {
		return marks[i], true
	}
	return backfill.Mark{}, false
}
