package simulation

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/message"
)

// freshFor is how long after an edit an update may still count, and editableFor how long after the message was written.
const freshFor, editableFor = 2 * time.Minute, time.Hour

// edit is a person's change to a message. Pins and link previews are none.
type edit struct {
	rank    message.ID  // its place among the messages
	skipped bool        // no worker was told, and none has had reason to look
	retold  []time.Time // when a pin or a preview sent it again
}

// update is a MESSAGE_UPDATE.
type update struct {
	of      *said
	partial bool
}

// earliest and latest bound the place of an entry in its conversation. An event that an edit has brought stands at
// the edit, but history shows it where it was written, and so does the lookup of a message that came blank.
func (m *said) earliest(n *node) message.ID {
	if m.edit != nil && m.forms[0].name == "" && !n.fromHistory && !m.fetchedEdited {
		return m.edit.rank
	}
	return m.ID
}

func (m *said) latest(n *node) message.ID {
	if m.edit != nil && !n.at.Before(m.Edited) {
		return m.edit.rank
	}
	return m.ID
}

// editable reports whether Discord lets a message be changed.
func (d *discord) editable(m *said) bool {
	c := d.channel(m.Channel)
	return m.Author.ID != botID && !m.deleted && d.accessTo(m.Channel).level != gone && (c == nil || c.Archived.IsZero())
}

func (d *discord) edit(m *said, f draft, r *rand.Rand) {
	m.Edited, m.edit = time.Now(), &edit{rank: d.newID()}
	d.revise(m, f)
	d.w.note("%s is edited to %q, event %q by %q", m.ID, m.Text, m.present().name, m.present().trigger)
	if len(m.logged) > 0 {
		d.w.count("recorded message edited")
	}
	m.edit.skipped = d.announce(m, r) || !d.w.has(feature.Followups)
	// Only a pass can find what such an edit has made count.
	m.dropped = m.dropped || m.edit.skipped && (m.forms[0].name == "" || m.forms[0].trigger != m.present().trigger)
}

// touch pins a message or gives it a link preview.
func (d *discord) touch(m *said, r *rand.Rand) {
	if f := m.present().draft; f.words != "" && f.extras == nil && r.IntN(2) == 0 {
		f.extras = &message.Extras{ExtraText: "a preview"}
		d.revise(m, f)
	}
	d.w.note("%s is pinned or previewed", m.ID)
	if m.edit != nil {
		m.edit.retold = append(m.edit.retold, time.Now())
	}
	d.announce(m, r)
}

// announce sends an update, and reports whether the gateway withheld it.
func (d *discord) announce(m *said, r *rand.Rand) (withheld bool) {
	f := d.frameOf(m, "")
	f.update = &update{m, r.IntN(3) == 0}
	return d.accessTo(m.Channel).level >= hidden || d.send(m, f)
}

// hearUpdate notes what an update allows, as it reaches a worker that may be catching up since it lost its link.
func (k api) hearUpdate(m *said, edited, lostAt time.Time) {
	fresh := !edited.IsZero() && cmp.Or(lostAt, k.Now()).Sub(edited) < freshFor && edited.Sub(m.at) < editableFor
	switch {
	case m.present().name == "" || !k.w.has(feature.Followups):
	case fresh:
		m.offered = true
	case len(m.logged) == 0:
		m.late = m.late || m.edit != nil
		k.w.count("stale update")
	}
}

// hearBlank notes that a new message came without text. A worker may fetch it, and then sees what was edited in meanwhile.
func (d *discord) hearBlank(id message.ID) {
	m := d.find(id)
	m.cameBlank++
	d.offerEdited(m)
}

// fetched notes a lookup. One for each time that a message came blank shows an edit that was made on its way.
func (d *discord) fetched(id message.ID) {
	if m := d.find(id); m != nil && m.cameBlank > 0 {
		m.cameBlank, m.fetchedEdited = m.cameBlank-1, m.edit != nil
		d.offerEdited(m)
	}
}

func (d *discord) offerEdited(m *said) {
	if m.edit != nil && m.present().name != "" && d.w.has(feature.Followups) {
		m.offered = true
	}
}

// editIsDue reports whether an edit that makes a message count must have been noticed.
func (w *world) editIsDue(m *said) bool {
	switch {
	case m.at.Before(w.began): // it may have tagged the bot all along
		return false
	case m.Edited.Sub(m.at) < editableFor && !m.edit.skipped:
		return true
	case m.passedOver || w.lookBack == 0 || w.discord.accessTo(m.Channel).had(m.at, time.Now(), pastless, hidden, gone):
		w.count("limit: edited unheard, behind the mark")
		return false
	}
	return true
}

// lostByEdit reports whether an edit came too late, and that was reported.
func (s *subscriber) lostByEdit(m *said) bool {
	for _, warned := range s.w.model.losses[m.Channel] {
		if gap := s.w.gapBefore(warned, s.name); m.late && gap != nil && gap.at.After(m.Edited) && s.told(gap) {
			s.w.count("loss by a late edit")
			return true
		}
	}
	return false
}

// editFoundAfterItsGap reports whether an entry is an edited message that was reported as lost, and that a later search
// for edits has found.
func (w *world) editFoundAfterItsGap(n *node) bool {
	m := n.said
	return m.edit != nil && (m.late || w.discord.accessTo(m.Channel).had(m.at, n.at, pastless)) &&
		anyBetween(w.model.losses[m.Channel], m.at, n.at)
}

// editRetoldAfterItsGap reports whether an entry is an edit that was reported as lost since backfill is off, and that
// a pin or a preview has brought after all. Whether that came soon enough is checked at admission.
func (w *world) editRetoldAfterItsGap(n *node) bool {
	m := n.said
	return m.edit != nil && w.lookBack == 0 && anyBetween(m.edit.retold, m.Edited, n.at) &&
		anyBetween(w.model.losses[m.Channel], m.Edited, n.at)
}
