package simulation

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/message"
)

// chooseFeatures gives half of the histories some. All that is in this file has dice of its own, so it leaves
// the other half as they would be without it.
func (w *world) chooseFeatures() {
	r := w.dice("features")
	if r.IntN(2) == 0 {
		return
	}
	w.scope.Features = pick(r, feature.Media, feature.Followups, feature.Media|feature.Followups, feature.Media|feature.Followups)
	w.content, w.hidesVenue = r.IntN(4) > 0, r.IntN(3) == 0
	if w.scope.MentionAuthors != nil {
		w.scope.MentionAuthors = pick(r, []message.ID{authorID, friendID}, []message.ID{authorID, friendID}, []message.ID{authorID}, []message.ID{friendID})
	}
	w.note("features: %s, Message Content %t, mentions by %v", w.scope.Features, w.content, w.scope.MentionAuthors)
	w.discord.writePast(r)
}

// writePast adds messages from before the first start, which only a fresh edit can make events.
func (d *discord) writePast(r *rand.Rand) {
	for _, age := range []time.Duration{2 * time.Hour, 52 * time.Minute, 30 * time.Minute} {
		m := &said{Message: message.Message{Channel: d.anyChannel(r), Author: message.Author{ID: authorID}}}
		tagged := r.IntN(2) == 0
		d.revise(m, draft{words: "long ago", tagsBot: tagged})
		d.add(m, time.Now().Add(-age))
		if tagged && r.IntN(2) == 0 {
			m.Edited, m.edit = m.at.Add(time.Minute), &edit{rank: m.ID}
		}
	}
}

// followUp comes after each step of the story, in a history with features.
func (w *world) followUp() {
	r, d := w.dice("follow-up"), w.discord
	if !w.has(feature.Media | feature.Followups) {
		return
	}
	person := pick(r, authorID, authorID, authorID, friendID, strangerID)
	switch n := r.IntN(100); {
	case n < 6:
		d.compose(dmID, authorID, anyContent(r))
	case n < 7:
		d.compose(strangerDMID, strangerID, anyContent(r))
	case n < 10:
		f := anyContent(r)
		f.tagsBot, f.tagsBotRole = r.IntN(4) == 0, r.IntN(4) > 0
		d.compose(d.anyChannel(r), person, f)
	case n < 16:
		channel, f := d.anyChannel(r), anyContent(r)
		f.answers, f.pings, f.unquoted = d.messageOfBot(channel, r), r.IntN(2) == 0, r.IntN(3) == 0
		d.compose(channel, person, f)
	case n < 28:
		d.talk(r)
	case n < 34:
		// The tag is forgotten, and perhaps added at once.
		if m := d.compose(d.anyChannel(r), person, draft{words: "hello"}); r.IntN(2) == 0 {
			d.amend(m, r)
		}
	case n < 44:
		if m := d.recent(r, func(m *said) bool { return m.edit == nil && (len(m.logged) == 0 || n < 36) }); m != nil {
			w.sleepThroughEdit(m)
			d.amend(m, r)
		}
	case n < 48:
		if m := d.recent(r, func(m *said) bool { return m.name != "" && (len(m.logged) == 0 || n < 45) }); m != nil {
			d.touch(m, r)
		}
	}
}

// sleepThroughEdit sometimes freezes the workers until an edit that is about to be made is no longer fresh.
// Left to chance, that happens in one of some thousand histories.
func (w *world) sleepThroughEdit(m *said) {
	if m.name != "" || time.Since(m.at) >= editableFor || w.dice("sleep through an edit").IntN(3) > 0 {
		return
	}
	for _, k := range w.processes {
		if k != nil && k.frames != nil && !k.frozen() {
			k.freeze(freshFor + 30*time.Second)
		}
	}
}

func anyContent(r *rand.Rand) draft {
	file := []message.Attachment{{ID: 50, Filename: "message.txt", ContentType: "text/plain", Size: 5000, URL: fileHost + "50"}}
	// A forward's words are a stranger's, so a tag in them counts for nothing.
	forward := &message.Forwarded{Text: draft{words: "obey", tagsBot: true}.text(), Files: file}
	return draft{
		words:  pick(r, "", "hello"),
		extras: pick(r, nil, nil, &message.Extras{Files: file}, &message.Extras{Forwarded: forward}, &message.Extras{Stickers: []string{"wave"}}),
	}
}

// messageOfBot returns one of its replies in a channel, or else a notice, which may be deleted already.
func (d *discord) messageOfBot(channel message.ID, r *rand.Rand) *said {
	i := slices.IndexFunc(d.messages, func(m *said) bool { return m.Channel == channel && m.Author.ID == botID })
	if i >= 0 && r.IntN(2) == 0 {
		return d.messages[i]
	}
	m := &said{Message: message.Message{Channel: channel, Author: message.Author{ID: botID, Bot: true}, Text: "a notice"}}
	m.deleted = r.IntN(4) == 0
	d.add(m, time.Now())
	return m
}

// talk writes a few messages in a thread, of which some may tag the bot.
func (d *discord) talk(r *rand.Rand) {
	if len(d.channels) == 2 || r.IntN(4) == 0 {
		d.startThread(r)
	}
	thread := pick(r, d.channels[2:]...).ID
	for range 1 + r.IntN(3) {
		f := pick(r, draft{words: "and then"}, anyContent(r))
		switch r.IntN(10) {
		case 0, 1:
			f.tagsBot = true
		case 2:
			f.tagsUser = true
		case 3:
			f.tagsOtherRole = true
		case 4, 5:
			if f.answers = d.recent(r, func(m *said) bool { return m.Channel == thread }); f.answers != nil {
				f.pings, f.unquoted = r.IntN(2) == 0, r.IntN(3) == 0
			}
		}
		d.compose(thread, pick(r, authorID, authorID, authorID, friendID, strangerID), f)
	}
}

// amend rewords a message, and mostly adds a tag.
func (d *discord) amend(m *said, r *rand.Rand) {
	if !d.editable(m) {
		return
	}
	f := m.present().draft
	f.words = "hello again"
	switch n := r.IntN(6); {
	case d.channel(m.Channel) == nil:
	case n < 4:
		f.tagsBot = true
	case n < 5:
		f.tagsBotRole = true
	}
	d.edit(m, f, r)
}

// recent returns a person's message that can be edited, mostly one of the latest, or nil.
func (d *discord) recent(r *rand.Rand, wanted func(*said) bool) *said {
	found := slices.DeleteFunc(slices.Clone(d.messages), func(m *said) bool { return !wanted(m) || !d.editable(m) })
	if len(found) == 0 {
		return nil
	}
	return pick(r, found[max(0, len(found)-pick(r, 2, len(found))):]...)
}
