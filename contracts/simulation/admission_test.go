package simulation

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

// This file is the model's own reading of what counts. It calls none of the worker's rules.

// form is how a message has read since some time, and the event that it then is. Talk also needs an open thread.
type form struct {
	draft
	at      time.Time
	name    string
	trigger inbox.Trigger
}

// present is zero for a message of the bot.
func (m *said) present() form {
	if len(m.forms) == 0 {
		return form{}
	}
	return m.forms[len(m.forms)-1]
}

func (w *world) has(f feature.Set) bool { return w.scope.Features&f != 0 }

func (w *world) trusts(person message.ID) bool {
	return person == authorID || slices.Contains(w.scope.MentionAuthors, person)
}

func (w *world) classify(m *said, f draft) (name string, trigger inbox.Trigger) {
	person := m.Author.ID
	inDM := w.discord.channel(m.Channel) == nil
	switch {
	case f.text() == "" && (f.extras == nil || !w.has(feature.Media)):
	case inDM && person == authorID:
		return tool.DMEvent, ""
	case inDM || w.scope.MentionAuthors != nil && !slices.Contains(w.scope.MentionAuthors, person):
	case f.tagsBot:
		return tool.MentionEvent, inbox.ByMention
	case !w.has(feature.Followups) || !w.trusts(person) || !w.content && !f.pingsBot():
	case f.answers != nil && f.answers.Author.ID == botID:
		return tool.MentionEvent, inbox.ByReply
	case f.tagsBotRole:
		return tool.MentionEvent, inbox.ByRole
	case f.tagsUser || f.tagsOtherRole || f.answers != nil && f.answers.Author.ID != person:
	case w.discord.root(m.Channel) != m.Channel:
		return tool.MentionEvent, inbox.ByThread
	}
	return "", ""
}

// opens reports whether an entry makes talk count. No history lasts the day after which it would cease to.
func (w *world) opens(n *node, talk *said) bool {
	return n.said != nil && n.said.Channel == talk.Channel && n.said.ID < talk.ID && w.trusts(n.said.Author.ID)
}

// openers returns the entries up to n that make talk count.
func (w *world) openers(n *node, talk *said) (found []*node) {
	for ; n != nil; n = n.parent {
		if w.opens(n, talk) {
			found = append(found, n)
		}
	}
	return found
}

// mayPrecede reports whether an entry may stand before talk. Discord dates an edit to the millisecond, so within
// that one nobody can tell which came first.
func (n *node) mayPrecede(talk *node) bool {
	place := n.said.earliest(n)
	return place < talk.said.latest(talk) || place != n.said.ID && place.Time().Equal(talk.said.Time)
}

// lostOpener reports whether a trusted person's tag came before talk, and was reported lost. A worker notes that a
// thread is open before it records the tag, and may crash in between, or find the tag older than what cleanup has
// removed. That gap comes at the end of the page, and checkFate demands it. A backup can also fall in between, and
// the tag be deleted before the restore. Or the tag is still to be recovered, and the talk has timed out waiting for it.
func (w *world) lostOpener(n *node) bool {
	talk := n.said
	warnings := slices.Concat(w.model.losses[talk.Channel], w.model.losses[w.discord.root(talk.Channel)])
	return slices.ContainsFunc(w.discord.messages, func(m *said) bool {
		tag := m.Channel == talk.Channel && m.ID < talk.ID && w.trusts(m.Author.ID) && m.name != "" && m.present().trigger != inbox.ByThread
		tooOld := func(younger *said) bool { return younger.prunedSince(m, time.Now()) }
		overtaken := m.offered && anyBetween(w.model.timeouts[talk.Channel], talk.at, time.Now())
		return tag && !slices.ContainsFunc(m.logged, n.reaches) &&
			(m.deleted || overtaken || anyBetween(warnings, m.at, time.Now()) || slices.ContainsFunc(w.discord.messages, tooOld))
	})
}

// checkAdmission looks at an event as it enters the log.
func (w *world) checkAdmission(n *node) {
	m := n.said
	var p inbox.Payload
	if err := json.Unmarshal(n.Data, &p); err != nil || bytes.Contains(n.Data, []byte(fileHost)) {
		w.breach("payload: that of %s is not JSON, or holds a file's address", n.ID)
		return
	}
	n.trigger = p.Trigger
	switch {
	case m.name != n.Name:
		w.breach("admission: %s is not authorized", n.ID)
	case !m.offered:
		w.breach("admission: %s was revived by an update that is no fresh edit", n.ID)
	case slices.ContainsFunc(m.logged, n.reaches):
		w.breach("admission: %s is in the log twice", n.ID)
	case !slices.ContainsFunc(m.forms, func(f form) bool { return m.isPayload(f, p) }):
		w.breach("payload: message %s never counted as %s", m.ID, n.Data)
	case p.Trigger != inbox.ByThread, slices.ContainsFunc(w.openers(n, m), func(o *node) bool { return o.mayPrecede(n) }):
	case w.lostOpener(n):
		w.count("limit: thread opened by a tag that was lost")
	default:
		w.breach("admission: %s is talk in a thread that no trusted person had opened", n.ID)
	}
	w.countAdmission(n, p)
}

func (m *said) isPayload(f form, p inbox.Payload) bool {
	got, _ := json.Marshal(p.Extras) // it cannot fail
	want, _ := json.Marshal(f.extras)
	sameReference := p.Reference == nil && m.Reference == nil || p.Reference != nil && m.Reference != nil && *p.Reference == *m.Reference
	sameTrigger := p.Trigger == f.trigger || p.Trigger == inbox.ByRole && f.trigger == inbox.ByReply && f.tagsBotRole &&
		(f.answersUnknown() || f.unquoted && !f.pingsBot()) // the role spares a lookup
	return f.name != "" && sameTrigger && p.Text == f.text() && bytes.Equal(got, want) && sameReference &&
		p.Message == m.ID && p.Channel == m.Channel && p.Author == m.Author.ID && p.AttachmentCount == m.Attachments
}

func (w *world) countAdmission(n *node, p inbox.Payload) {
	m, f := n.said, n.said.present()
	if p.Trigger != "" && p.Trigger != inbox.ByMention {
		w.count("trigger " + string(p.Trigger))
	}
	if p.Text == "" {
		w.count("event without text")
	}
	switch {
	case p.Trigger != inbox.ByReply:
	case f.answers.deleted:
		w.count("reply to a deleted message")
	case f.unquoted && !f.pings:
		w.count("reply known by a lookup")
	case !w.content:
		w.count("reply without Message Content")
	}
	switch {
	case p.Trigger == inbox.ByThread && !m.read.IsZero():
		w.count("talk recovered")
	case m.edit == nil || m.forms[0].name != "":
	case m.read.IsZero():
		w.count("tag edited in")
	default:
		w.count("edited tag recovered")
	}
}

// due reports whether a settled history owes its readers the message, or a report. One with a name that is not due
// may be an event or not.
func (w *world) due(m *said) bool {
	switch head := w.final; {
	case m.name == "":
		return false
	case slices.ContainsFunc(m.logged, head.reaches):
		return true
	case m.at.After(w.began) && w.evident(m, m.forms[0]):
		return true
	case m.edit == nil || !w.evident(m, m.present()):
		return false
	}
	return w.editIsDue(m)
}

// knowable reports whether a form counts for a reason that Discord still shows. It does not say who wrote a deleted message.
func (f form) knowable() bool {
	needsItsAuthor := f.trigger == inbox.ByThread || f.trigger == inbox.ByReply && !f.tagsBotRole
	return f.name != "" && (!f.answersUnknown() || !needsItsAuthor)
}

// evident reports whether a worker had all that it needs to know that a form counts.
func (w *world) evident(m *said, f form) bool {
	switch {
	case !f.knowable():
		return false
	case f.trigger != inbox.ByThread:
		return true
	}
	// Cleanup takes an opener only because retention here is shorter than the least that can be set, a day.
	return slices.ContainsFunc(w.openers(w.final, m), func(o *node) bool {
		kept := o.pruned.IsZero() || !m.read.IsZero() && m.read.Add(time.Minute).Before(o.pruned)
		return kept && o.said.latest(o) < m.ID
	})
}

// awaitedOpener reports whether an entry is talk that came live while the gateway still owed what opens its thread.
func (w *world) awaitedOpener(n *node) bool {
	// The question recurs for each opener, which without a memory takes time exponential in a thread's length.
	if n.awaited == nil {
		n.awaited = new(n.trigger == inbox.ByThread && !slices.ContainsFunc(w.openers(n, n.said), func(o *node) bool {
			return o.said.latest(o) < n.said.ID && (o.at.Before(n.said.at) || !w.mayLag(o, o.at))
		}))
	}
	return *n.awaited
}
