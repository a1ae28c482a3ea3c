package simulation

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

// sending is what the model knows of a message of the bot.
type sending struct {
	out   message.Outgoing // as it was sent
	by    utterance        // zero for a reply and a notice
	index int              // of the part

	acknowledged time.Time // when a receipt first named it
	revised      bool      // so it has no buttons any more
}

func (s *sending) enclosure() message.Enclosure {
	if s.out.With == nil {
		return message.Enclosure{}
	}
	return *s.out.With
}

func sameFiles(a, b []message.File) bool {
	return slices.EqualFunc(a, b, func(a, b message.File) bool { return a.Name == b.Name && bytes.Equal(a.Data, b.Data) })
}

// wrote checks a message of the bot as it appears.
func (w *world) wrote(k *process, m *said, u utterance) {
	switch {
	case strings.HasPrefix(m.Text, "to "):
		w.replied(m)
		return
	case strings.HasPrefix(m.Text, "progress "):
		w.showedProgress(m)
	case u.speech != nil && u.kind != tool.Progress && !m.sent.out.Quiet:
		w.spoke(m, u)
	default:
		w.noticed(k, m)
	}
	if m.Reference != nil {
		w.breach("swallowed reply: %.40q is no reply, and references %s", m.Text, m.Reference.Message)
	}
}

// spoke checks a part of a post, an ask or a notification.
func (w *world) spoke(m *said, u utterance) {
	texts := u.texts()
	m.sent.by, m.sent.index = u, slices.Index(texts, m.Text)
	if m.sent.index < 0 || m.Channel != u.channel() {
		w.breach("destination: for %s in %s the bot wrote %.40q in %s", u.speech, u.channel(), m.Text, m.Channel)
		return
	}
	files, choices := u.files(), u.choices()
	if m.sent.index < len(texts)-1 {
		files, choices = nil, nil
	}
	with := m.sent.enclosure()
	if !sameFiles(with.Files, files) || !slices.EqualFunc(with.Buttons, choices, func(b message.Button, label string) bool { return b.Label == label }) {
		w.breach("false receipt: part %d of %s has the wrong files or buttons", m.sent.index, u.speech)
	}
	follows := m.sent.index == 0
	for _, earlier := range u.messages {
		follows = follows || earlier.Text == texts[m.sent.index-1]
		w.checkRepeat(earlier, m)
	}
	if !follows {
		w.breach("order: part %d of %s came before the one ahead of it", m.sent.index, u.speech)
	}
	w.checkNonce(m)
	u.messages = append(u.messages, m)
	if len(with.Buttons) > 0 {
		w.discord.offer(m)
	}
}

// checkRepeat compares two messages of one key.
func (w *world) checkRepeat(earlier, m *said) {
	u, was := m.sent.by, earlier.sent
	same := was.by.version == u.version
	switch {
	case same && was.index < m.sent.index:
	case w.outlived(u.speech):
		w.count("key used again after its retention")
	case !w.model.forgot(earlier.at):
		w.breach("double reply: %s has message %s after %s", u.speech, m.ID, earlier.ID)
	case !same || was.index != m.sent.index:
	case u.kind == tool.Ask:
		w.count("forgotten ask asked again")
	case u.kind == tool.Post:
		w.breach("double reply: a restore repeated %s, as message %s after %s", u.speech, m.ID, earlier.ID)
	case was.out.Nonce != m.sent.out.Nonce:
		w.breach("double reply: %s was repeated under a new nonce, so Discord could not have caught it", u.speech)
	default:
		w.count("limit: notification repeated after a restore")
	}
}

// checkNonce wants no two different messages to share a nonce. The real Discord would drop the second, and
// answer with the first.
func (w *world) checkNonce(m *said) {
	for _, other := range w.discord.messages {
		if other == m || other.sent == nil || other.sent.out.Nonce != m.sent.out.Nonce {
			continue
		}
		was, is := other.sent.enclosure(), m.sent.enclosure()
		if other.sent.by.speech != m.sent.by.speech || other.sent.out.Text != m.sent.out.Text ||
			!sameFiles(was.Files, is.Files) || !slices.Equal(was.Buttons, is.Buttons) {
			w.breach("false receipt: message %s of %s has the nonce of %s, which differs", m.ID, m.sent.by.speech, other.ID)
		}
	}
}

// outlived reports whether cleanup was free to drop a key that has no event.
func (w *world) outlived(s *speech) bool {
	return s.question == nil && time.Since(s.first) > w.keep-w.clockError()
}

func (w *world) checkRefusal(u utterance, k *process, err error) {
	others := u.tried
	others[u.version] = false
	switch {
	case errors.Is(err, tool.ValidationFailed) && u.hasFiles && !w.has(feature.Media):
		w.count("files refused without media")
	case errors.Is(err, tool.ReplyChanged) && slices.Contains(others[:], true):
		w.count("other content refused")
	case errors.Is(err, tool.AlreadyAnswered) && u.kind == tool.Progress && w.audience.tried[u.question]:
		w.count("progress after the reply refused")
	case errors.Is(err, tool.EventNotFound) && u.question != nil && w.mayLack(u.question):
	case errors.Is(err, tool.RateLimited), errors.Is(err, tool.DiscordUnavailable), errors.Is(err, tool.WorkerUnavailable):
	case errors.Is(err, errNoRoom):
	case !errors.As(err, new(*tool.Refusal)) && k.thaws.Load() != 0: // a freeze outlasts its deadlines
	default:
		w.breach("%s was refused without a cause: %v", u.speech, err)
	}
}

// mayLack reports whether the log may have lost a question's event.
func (w *world) mayLack(question *said) bool {
	return slices.ContainsFunc(question.logged, func(n *node) bool { return !n.pruned.IsZero() || w.model.forgot(n.at) })
}

func (w *world) checkSpeechReceipt(u utterance, receipt tool.Receipt) {
	named := w.namedBy(u, receipt)
	whole := receipt.Status == tool.Sent || receipt.Status == tool.Pending
	switch {
	case u.hasFiles && !w.has(feature.Media):
		w.breach("admission: %s has files, and was taken without media", u.speech)
	case receipt.Status == tool.Sent && u.kind == tool.Ask:
		w.breach("false receipt: %s is only sent", u.speech)
	case whole && len(named) != len(u.texts()):
		w.breach("false receipt: Discord lacks %s, which is %s as %v", u.speech, receipt.Status, receipt.MessageIDs)
	case receipt.Status == tool.Failed && !u.refused:
		w.breach("false receipt: %s has failed, and Discord refused nothing", u.speech)
	case receipt.Status == tool.NeedsReview && !w.mayDoubt(u):
		w.breach("false receipt: %s needs review, and nothing went wrong", u.speech)
	case whole && !receipt.Repeated && !named[len(named)-1].sent.acknowledged.IsZero() &&
		named[len(named)-1].sent.acknowledged.Before(u.began) && !w.model.forgot(named[len(named)-1].at):
		w.breach("false receipt: %s is an earlier call's record, and does not say so", u.speech)
	}
	for _, m := range named {
		m.sent.acknowledge()
	}
	if u.kind == tool.Ask {
		w.checkAskReceipt(u, receipt, named)
	}
	w.countSpeech(u, receipt)
}

func (s *sending) acknowledge() {
	if s.acknowledged.IsZero() {
		s.acknowledged = time.Now()
	}
}

// namedBy returns the messages of a receipt, each of which must be the right part of this very call.
func (w *world) namedBy(u utterance, receipt tool.Receipt) (named []*said) {
	if receipt.Channel != u.channel() && (receipt.Channel != 0 || len(receipt.MessageIDs) > 0) {
		w.breach("destination: the receipt for %s names channel %s", u.speech, receipt.Channel)
	}
	for i, id := range receipt.MessageIDs {
		m := w.discord.find(id)
		// A click tells a restored store of the last part alone.
		proved := slices.Contains(u.messages, m) && len(m.sent.enclosure().Buttons) > 0 && w.model.forgot(m.at)
		if !slices.Contains(u.messages, m) || m.sent.by.version != u.version || m.sent.index != i && !proved {
			w.breach("false receipt: %s, version %d, names %s as its part %d", u.speech, u.version, id, i)
			return nil
		}
		named = append(named, m)
	}
	return named
}

// mayDoubt reports whether there was a fault or a restore since this text was first to be sent there.
func (w *world) mayDoubt(u utterance) bool {
	if w.machines > 1 && w.audience.worstClock > 0 {
		return true // by one worker's clock the other's send may be overdue
	}
	return slices.ContainsFunc(w.speeches, func(s *speech) bool {
		alike := s.kind == u.kind && s.topic == u.topic || s.parts == 0 && u.parts == 0 && s.channel() == u.channel()
		return alike && !s.first.IsZero() && (!w.calmAt.Before(s.first) || w.model.restoredBetween(s.first, time.Now()))
	})
}

func (w *world) countSpeech(u utterance, receipt tool.Receipt) {
	w.count(string(u.kind) + " " + string(receipt.Status))
	if receipt.Status == tool.NeedsReview && u.kind == tool.Post && len(u.messages) > 0 && w.model.forgot(u.messages[0].at) {
		w.count("forgotten post held back")
	}
	if receipt.Status != tool.Sent || len(receipt.MessageIDs) == 0 {
		return
	}
	twin := func(s *speech) bool {
		return s != u.speech && s.kind == u.kind && s.topic == u.topic && len(s.messages) > 0
	}
	for what, happened := range map[string]bool{
		"files sent":                  u.hasFiles,
		"repeat answered from record": receipt.Repeated,
		"settled by its nonce":        receipt.Reconciled,
		"equal text under two keys":   slices.ContainsFunc(w.speeches, twin),
		"post after the reply":        u.question != nil && len(u.question.replies) > 0 && u.question.replies[0].ID < receipt.MessageIDs[0],
	} {
		if happened {
			w.count(what)
		}
	}
}

// judgeTidiness wants a settled history to have no buttons and no progress line left that the worker knows to be over.
func (w *world) judgeTidiness() {
	for _, s := range w.speeches {
		for _, m := range s.messages {
			known := !m.sent.acknowledged.IsZero() && !w.model.restoredBetween(m.at, time.Now())
			switch {
			case !known || !w.discord.alwaysChangeable(m):
			case s.kind == tool.Progress:
				w.judgeProgress(s, m)
			case len(m.sent.enclosure().Buttons) > 0:
				w.judgeButtons(s, m)
			}
		}
	}
}
