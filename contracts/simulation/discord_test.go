package simulation

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
)

// discord is two DMs and a guild. It takes no notice of nonces, so any repeated send shows.
type discord struct {
	w        *world
	channels []*message.Channel // of the guild, threads included
	messages []*said
	lastID   message.ID
	asks     []*said // the messages that were sent with buttons
	clicks   []*click

	faultsUntil  time.Time
	faultShare   float64
	cutUntil     time.Time
	blockedUntil time.Time // by the edge network

	access       map[message.ID]*access // by channel; its threads share it
	archivings   map[message.ID][]archiving
	failedLookup time.Time   // when a question about a message or a channel last went unanswered
	surveys      []time.Time // when workers were told their permissions
}

// said is a message, and what the model knows of it.
type said struct {
	message.Message
	at      time.Time
	name    string // of the event that it may become, if it is authorized; see due
	dropped bool   // by the gateway, within a session
	deleted bool
	unseen  bool    // the bot could not view its channel when it was written
	logged  []*node // more than one after a restore
	replies []*said

	texts    [2]bool   // which replies to it an agent has tried
	answered time.Time // when an agent was last told that its reply is sent
	sent     *sending  // nil unless a worker wrote it

	forms      []form // of a person's message, the first one first
	edit       *edit
	offered    bool        // a worker may have been shown it in a way that counts
	read       time.Time   // when history last showed it as one that counts
	late       bool        // a worker got its edit only when that was, by its clock, no longer fresh
	cameBlank  int         // how often, less the lookups since
	passedOver bool        // history showed it before a worker could know that it counts
	unsettled  []time.Time // when workers gave up a lookup that it needed to judge it

	fetchedEdited bool // it came blank, and the lookup showed its edit
}

func newDiscord(w *world) *discord {
	return &discord{
		w: w, channels: []*message.Channel{{ID: 40}, {ID: 41}},
		access: map[message.ID]*access{40: {}, 41: {}}, archivings: map[message.ID][]archiving{},
	}
}

func (d *discord) newID() message.ID { return d.idAt(time.Now()) }

func (d *discord) idAt(t time.Time) message.ID {
	d.lastID = max(d.lastID, message.IDBefore(t)) + 1
	return d.lastID
}

func (d *discord) anyChannel(r *rand.Rand) message.ID { return pick(r, d.channels...).ID }

// channel returns nil for a DM.
func (d *discord) channel(id message.ID) *message.Channel {
	if i := slices.IndexFunc(d.channels, func(c *message.Channel) bool { return c.ID == id }); i >= 0 {
		return d.channels[i]
	}
	return nil
}

func (d *discord) find(id message.ID) *said {
	if i, found := slices.BinarySearchFunc(d.messages, id, func(m *said, id message.ID) int { return cmp.Compare(m.ID, id) }); found {
		return d.messages[i]
	}
	return nil
}

func (d *discord) place(channel message.ID) message.Place {
	if d.channel(channel) == nil {
		return message.Place{Kind: message.Direct}
	}
	return message.Place{Kind: message.InGuild, Guild: guildID}
}

func (d *discord) venue(channel message.ID) message.Venue {
	if d.root(channel) != channel {
		return message.InThread
	}
	return message.InChannel
}

func (d *discord) startThread(r *rand.Rand) message.ID {
	d.channels = append(d.channels, &message.Channel{ID: d.newID(), Parent: pick(r, d.channels[:2]...).ID})
	return d.lastID
}

// archive spares a thread with a message that the gateway has dropped and no pass has found yet: the
// archives are searched only after an outage, so that loss is a known limit.
func (d *discord) archive(id message.ID) {
	unseen := slices.ContainsFunc(d.messages, func(m *said) bool { return m.Channel == id && m.dropped && len(m.logged) == 0 })
	if c := d.channel(id); c.Parent != 0 && c.Archived.IsZero() && !unseen {
		c.Archived = time.Now()
		d.archivings[id] = append(d.archivings[id], archiving{c.Archived, d.marked(id)})
		d.w.note("thread %s is archived", id)
		d.w.count("archive")
	}
}

// write adds a person's message. In the guild it is addressed to the bot, or it is chatter.
func (d *discord) write(channel, author message.ID, addressed bool) {
	d.compose(channel, author, draft{words: "hello", tagsBot: addressed && d.channel(channel) != nil})
}

func (d *discord) compose(channel, author message.ID, f draft) *said {
	m := &said{Message: message.Message{Channel: channel, Author: message.Author{ID: author}}}
	d.revise(m, f)
	m.unseen, m.offered = d.accessTo(channel).level >= hidden, m.name != ""
	d.add(m, time.Now())
	d.w.note("%s writes %s in %s, event %q", author, m.ID, channel, m.name)
	if d.w.scope.Features != 0 {
		d.w.note("%s is %s, by %q", m.ID, f, m.present().trigger)
	}
	if !m.unseen {
		m.dropped = d.send(m, d.frameOf(m, ""))
	}
	return m
}

func (d *discord) add(m *said, at time.Time) {
	m.ID, m.at = d.idAt(at), at
	m.Time = m.ID.Time()
	d.messages = append(d.messages, m)
	if c := d.channel(m.Channel); c != nil {
		c.Last, c.Archived = m.ID, time.Time{} // writing revives a thread
	}
}

func (d *discord) post(k *process, out message.Outgoing, by utterance) message.ID {
	m := &said{
		Message: message.Message{Channel: out.Channel, Author: message.Author{ID: botID, Bot: true}, Text: strings.TrimSpace(out.Text)},
		sent:    &sending{out: out},
	}
	if out.Answers != 0 {
		m.Type, m.Reference = message.Reply, &message.Reference{Message: out.Answers, Channel: out.Channel}
	}
	for i, file := range m.sent.enclosure().Files {
		m.Extras, m.Attachments = cmp.Or(m.Extras, &message.Extras{}), i+1
		m.Extras.Files = append(m.Extras.Files, message.Attachment{ID: message.ID(60 + i), Filename: file.Name, Size: int64(len(file.Data))})
	}
	d.add(m, time.Now())
	d.w.note("the bot writes %s in %s: %.60q", m.ID, m.Channel, m.Text)
	d.w.wrote(k, m, by)
	if d.w.echoes {
		m.dropped = d.send(m, d.frameOf(m, out.Nonce))
	}
	return m.ID
}

func (d *discord) history(channel, after message.ID) (page []message.Message) {
	if d.accessTo(channel).level == pastless {
		d.w.count("history withheld")
		return nil
	}
	for _, m := range d.messages {
		if m.Channel == channel && m.ID > after && !m.deleted {
			shown := d.show(m, d.w.content)
			shown.Blanked = shown.Text == "" && !d.w.content && m.sent == nil
			page = append(page, shown)
		}
	}
	return page
}

// served notes which messages a page of history has shown to a worker.
func (d *discord) served(page []message.Message) {
	for _, shown := range page {
		m := d.find(shown.ID)
		// Talk that is not edited yet counts only in an open thread, and then it is due whatever this says.
		m.passedOver = m.passedOver || !m.present().knowable() || m.edit == nil && m.present().trigger == inbox.ByThread
		if m.present().name != "" && m.at.After(d.w.began) {
			m.offered, m.read = true, time.Now()
		}
	}
}

func (d *discord) list(wanted func(*message.Channel) bool) (found []message.Channel) {
	for _, c := range d.channels {
		if wanted(c) && d.accessTo(c.ID).level < hidden {
			found = append(found, *c)
		}
	}
	return found
}
