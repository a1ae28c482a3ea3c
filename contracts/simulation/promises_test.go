package simulation

import (
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

// judge checks what only a settled history shows. The other checks run as things happen.
func (w *world) judge() {
	w.final = w.head()
	for _, m := range w.discord.messages {
		if !m.unseen && w.due(m) {
			w.subscriberOf(m.name).checkFate(m)
		}
	}
	for _, s := range w.subscribers {
		s.checkOrder()
	}
	for _, r := range w.audience.readers {
		r.judge()
	}
	w.judgeTidiness()
}

// checkEnvelope reports whether the event is authorized, and has the id that its message always has.
func (s *subscriber) checkEnvelope(p post, n *node) bool {
	m := s.w.discord.find(p.Data.Message)
	prefix := map[string]string{tool.DMEvent: "discord_dm_", tool.MentionEvent: "discord_mention_"}[s.name]
	switch {
	case m == nil || m.name != s.name:
		s.w.breach("admission: %s got %s, which is not authorized", s.name, p.EventID)
	case m != n.said || p.EventID != prefix+m.ID.String() || !slices.ContainsFunc(m.forms, func(f form) bool { return m.isPayload(f, p.Data) }):
		s.w.breach("order: %s does not have the id, cursor and content of message %s", p.EventID, m.ID)
	default:
		return true
	}
	return false
}

// checkFate wants a message delivered, or else both a cause for its loss and a report of that very loss.
func (s *subscriber) checkFate(m *said) {
	if _, delivered := s.first[m]; delivered {
		return
	}
	w := s.w
	for _, n := range m.logged {
		switch {
		case !s.told(n):
		case s.refused[n]:
			w.count("loss by give-up")
			return
		case !n.pruned.IsZero():
			w.count("loss by cleanup")
			return
		}
	}
	for _, warned := range w.model.losses[m.Channel] {
		if gap := w.gapBefore(warned, s.name); gap != nil && gap.at.After(m.at) && w.beyondRecovery(m, warned) && s.told(gap) {
			w.count("loss by outage")
			return
		}
	}
	if s.lostByEdit(m) {
		return
	}
	for _, warned := range m.unsettled {
		if i := slices.IndexFunc(w.model.gaps, func(gap *node) bool { return gap.Name == s.name && gap.at.After(warned) }); i >= 0 && s.told(w.model.gaps[i]) {
			w.count("loss by a failed lookup")
			return
		}
	}
	if s.lostToClosedHistory(m) {
		return
	}
	w.breach("silent loss: message %s in %s (logged %d times) was neither delivered nor reported", m.ID, m.Channel, len(m.logged))
}

func (w *world) gapBefore(t time.Time, name string) *node {
	for _, gap := range slices.Backward(w.model.gaps) {
		if gap.Name == name && !gap.at.After(t) {
			return gap
		}
	}
	return nil
}

// beyondRecovery reports whether a message was older than the look-back, or than a removed event.
func (w *world) beyondRecovery(m *said, t time.Time) bool {
	return t.Sub(m.at) > w.lookBack || slices.ContainsFunc(w.discord.messages, func(younger *said) bool { return younger.prunedSince(m, t) })
}

// prunedSince reports whether m is no older than another message, and cleanup had removed its event by some time.
func (m *said) prunedSince(other *said, t time.Time) bool {
	return !m.Time.Before(other.Time) && slices.ContainsFunc(m.logged, func(n *node) bool { return !n.pruned.IsZero() && n.pruned.Before(t) })
}

// told reports whether the subscriber heard a report whose cursor is at or after a lost entry. A report
// of some later loss is not enough: one must have been offered before any event that follows the entry.
func (s *subscriber) told(lost *node) bool {
	offered, heard := s.reported(lost)
	return offered && heard
}

// givenUp reports whether the subscriber refused an entry and was offered the report of that, heard or not.
func (s *subscriber) givenUp(lost *node) bool {
	offered, _ := s.reported(lost)
	return offered && s.refused[lost]
}

func (s *subscriber) reported(lost *node) (offered, heard bool) {
	passed := time.Now()
	if i := slices.IndexFunc(s.heard, func(r receipt) bool { return r.reaches(lost) }); i >= 0 {
		passed = s.heard[i].at
	}
	for _, r := range s.reports {
		if r.through.reaches(lost) {
			offered, heard = offered || r.at.Before(passed), heard || r.heard
		}
	}
	return offered, heard
}

// checkOrder compares each first delivery with all before it, back to the last restore.
func (s *subscriber) checkOrder() {
	w := s.w
	for i, late := range s.heard {
		for _, early := range s.heard[:i] {
			m, ahead := late.said, early.said
			switch {
			case w.model.restoredBetween(early.at, late.at):
			// No worker can call back a request that has left. That shows only if its event was reported lost meanwhile.
			case late.late && (s.told(late.node) || s.givenUp(late.node)):
			case s.refused[late.node] && anyBetween(s.replays, early.at, late.at):
			case !late.reaches(early.node):
				w.breach("order: %s came after %s, against the log", late.ID, early.ID)
			case m.Channel != ahead.Channel || m.latest(late.node) > ahead.earliest(early.node):
			case !w.mayLag(late.node, early.node.at):
				w.breach("order: %s came after %s, against their conversation", late.ID, early.ID)
			}
		}
	}
}

// mayLag reports whether an entry was free to wait for a pass, and be overtaken at some time.
func (w *world) mayLag(n *node, overtaken time.Time) bool {
	m := n.said
	return m.dropped || m.unseen || anyBetween(m.unsettled, m.at, overtaken) ||
		anyBetween(w.model.timeouts[m.Channel], m.at, overtaken) ||
		w.discord.accessTo(m.Channel).had(m.at, overtaken, hidden) || // it was read once it could be
		w.editFoundAfterItsGap(n) || w.editRetoldAfterItsGap(n) || w.awaitedOpener(n)
}

// replied checks a part of a reply as it appears. The replies to a question must be the parts of one text, in order.
func (w *world) replied(m *said) {
	p, err := parsePart(m.Text)
	question := w.discord.find(p.question)
	if err != nil || question == nil {
		w.breach("destination: the bot wrote what no agent said: %.40q", m.Text)
		return
	}
	if m.Channel != question.Channel || m.sent.out.Answers != question.ID {
		w.breach("destination: the reply to %s in %s went to %s in %s", question.ID, question.Channel, m.sent.out.Answers, m.Channel)
	}
	if files := m.sent.enclosure().Files; p.index < p.parts-1 && len(files) > 0 || p.index == p.parts-1 && !sameFiles(files, w.replyFiles(question)) {
		w.breach("false receipt: part %d of the reply to %s has the wrong files", p.index, question.ID)
	} else if len(files) > 0 {
		w.count("reply with files")
	}
	earlier := question.replies
	question.replies = append(earlier, m)
	// A restored store knows of earlier replies only by their reference, which goes with the question.
	if len(earlier) > 0 && question.deleted && w.model.restoredBetween(earlier[0].at, m.at) {
		return
	}
	if p.index != len(earlier) || slices.ContainsFunc(earlier, func(e *said) bool { return !e.hasText(p.text) }) {
		w.breach("double reply: %.40q follows %d earlier messages for that question", m.Text, len(earlier))
	}
}

func (m *said) hasText(text int) bool {
	p, err := parsePart(m.Text)
	return err == nil && p.text == text
}

func (w *world) checkReceipt(receipt tool.Receipt, question *said, text, parts int) {
	if receipt.Channel != question.Channel {
		w.breach("destination: the receipt for %s names channel %s", question.ID, receipt.Channel)
	}
	// With a reason, sent says that the store had forgotten an answer, which may have another text.
	asAsked := receipt.Status == tool.Sent && receipt.Reason == ""
	missing := slices.ContainsFunc(receipt.MessageIDs, func(id message.ID) bool {
		m := w.discord.find(id)
		return !slices.Contains(question.replies, m) || asAsked && !m.hasText(text)
	})
	if n := len(receipt.MessageIDs); missing || receipt.Status == tool.Sent && n == 0 || asAsked && n != parts {
		w.breach("false receipt: Discord lacks the reply to %s that is %s as %v", question.ID, receipt.Status, receipt.MessageIDs)
	}
}
