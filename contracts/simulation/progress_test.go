package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	progressFormat = "progress of %d line %d"
	editEvery      = 1500 * time.Millisecond
	// tidyWithin is how long a worker may take, once all is calm, to change a message as it should.
	tidyWithin = 6 * time.Minute
)

// progressOf returns the speech that a text belongs to, or nil.
func (w *world) progressOf(text string) *speech {
	var question uint64
	var line int
	if _, err := fmt.Sscanf(text, progressFormat, &question, &line); err != nil {
		return nil
	}
	i := slices.IndexFunc(w.speeches, func(s *speech) bool {
		return s.kind == tool.Progress && s.question.ID == message.ID(question) && line <= s.lines
	})
	if i < 0 {
		return nil
	}
	return w.speeches[i]
}

func (w *world) showedProgress(m *said) {
	s := w.progressOf(m.Text)
	if s == nil || m.Channel != s.channel() || !m.sent.out.Quiet {
		w.breach("destination: %q is in %s, quiet %t", m.Text, m.Channel, m.sent.out.Quiet)
		return
	}
	for _, earlier := range s.messages {
		if w.model.forgot(earlier.at) {
			w.count("limit: progress line repeated after a restore")
		} else {
			w.breach("double reply: %s has message %s after %s", s, m.ID, earlier.ID)
		}
	}
	m.sent.by, s.messages = utterance{speech: s}, append(s.messages, m)
}

func (w *world) editedProgress(k *process, m *said, text string) {
	if w.progressOf(text) != m.sent.by.speech {
		w.breach("destination: the progress line %q was changed to %.40q", m.Text, text)
	}
	// Requests travel for different times, and a freeze can hold one up.
	if since := time.Since(k.edited[m.Channel]); since < editEvery-restLatency && k.thaws.Load() == 0 {
		w.breach("progress: two edits in %s came within %s", m.Channel, since)
	}
	k.edited[m.Channel] = time.Now()
	w.count("progress edited")
}

// deleted checks a deletion by the bot. Only a notice may go, or the progress line of a question that has its reply.
func (w *world) deleted(m *said) {
	switch {
	case m.sent != nil && m.sent.by.speech == nil && m.Reference == nil:
	case m.sent == nil || m.sent.by.speech == nil || m.sent.by.kind != tool.Progress || len(m.sent.by.question.replies) == 0:
		w.breach("destination: the bot deleted message %s, %.40q", m.ID, m.Text)
	default:
		w.count("progress deleted")
	}
}

func (w *world) checkProgressReceipt(u utterance, receipt tool.Receipt) {
	if at := u.question.answered; !at.IsZero() && at.Before(u.began) && !w.model.forgot(at) {
		w.breach("progress: %s is %s after its reply", u.speech, receipt.Status)
	}
	if named := w.namedBy(u, receipt); len(named) == 1 {
		named[0].sent.acknowledge()
	} else if receipt.Status == tool.Sent {
		w.breach("false receipt: Discord lacks %s, which is sent as %v", u.speech, receipt.MessageIDs)
	}
	w.count("progress " + string(receipt.Status))
}

func (w *world) judgeProgress(s *speech, m *said) {
	if at := s.question.answered; !m.deleted && !at.IsZero() && time.Since(at) > tidyWithin && !w.model.forgot(at) {
		w.breach("progress: line %s of %s has outlasted the reply", m.ID, s)
	}
}
