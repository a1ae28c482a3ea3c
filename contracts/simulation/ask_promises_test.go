package simulation

import (
	"slices"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
)

// dateError is how far off a worker's idea of Discord's time may be, which it learns in whole seconds.
const dateError = time.Second + 2*restLatency

// outcome is the end of an ask as somebody was told of it.
type outcome struct {
	at     time.Time
	choice string // empty if it expired
}

func (w *world) heardClick(k *process, c *click) {
	age := time.Since(c.at)
	if age > 3*time.Second+dateError {
		w.count("click too old")
		return
	}
	c.inTime = true
	if age > time.Second || k.worker == nil || w.audience.worstClock > 0 || w.model.forgot(c.on.at) || time.Now().Before(w.fullUntil) {
		return
	}
	time.AfterFunc(3*time.Second-age, func() {
		w.locked(func() {
			sound := k.worker != nil && k.frames != nil && k.thaws.Load() < c.at.UnixNano() && w.fullUntil.Before(c.at) && w.audience.worstClock == 0
			if sound && !c.attempted {
				w.breach("ask: click %s came in time to a sound worker, and got no answer", c.ID)
			}
		})
	})
}

func (w *world) answeredClick(c *click, answer message.ClickAnswer) {
	switch {
	case c.User == authorID:
	case answer.Revised != "" || answer.Private == "":
		w.breach("ask: the click of %s, who is not the author, got %+v", c.User, answer)
	default:
		w.count("click of a stranger turned away")
	}
}

func choiceIn(text string) string {
	if i := slices.IndexFunc(labels, func(label string) bool { return strings.Contains(text, label) }); i >= 0 {
		return labels[i]
	}
	return ""
}

// editedAsk checks the new text of a message with buttons.
func (w *world) editedAsk(m *said, text string) {
	s, choice := m.sent.by.speech, choiceIn(text)
	// The store may have moved on from this message, by a restore or by cleanup.
	current := !w.model.restoredBetween(m.at, time.Now()) && !w.outlived(s) && (s.question == nil || !w.mayLack(s.question))
	if choice != "" {
		w.checkChoice(s, choice, m)
		w.count("choice shown")
	}
	if !current {
		return
	}
	entry, _ := w.store.Entry(decided(w.ctx), reply.Ref{EventID: s.eventID, Key: s.key}) // a missing one has no outcome
	if entry.Ask.Outcome == "" {
		w.breach("ask: message %s of %s shows an outcome that is not committed", m.ID, s)
	}
	w.ended(s, choice)
}

func (w *world) checkAskReceipt(u utterance, receipt tool.Receipt, named []*said) {
	if (receipt.Choice != "") != (receipt.Status == tool.Answered) {
		w.breach("ask: %s is %s with the choice %q", u.speech, receipt.Status, receipt.Choice)
	}
	switch receipt.Status {
	case tool.Answered:
		if len(named) == 0 {
			w.breach("false receipt: %s is answered, and names the messages %v", u.speech, receipt.MessageIDs)
			return
		}
		w.checkChoice(u.speech, receipt.Choice, named[len(named)-1])
		w.ended(u.speech, receipt.Choice)
		if receipt.Reconciled {
			w.count("ask in doubt answered")
		}
	case tool.Expired:
		asked := func(m *said) bool { return m.at.Before(u.began) && !w.model.forgot(m.at) }
		if !u.withdraws || len(named) > 0 || slices.ContainsFunc(u.messages, asked) { // or else there was nothing to withdraw
			w.ended(u.speech, "")
		}
	case tool.Pending:
		if u.withdraws || slices.ContainsFunc(w.standing(u.speech), func(o outcome) bool { return o.at.Before(u.began) }) {
			w.breach("ask: %s is pending after its end", u.speech)
		}
	default:
	}
}

// checkChoice wants the author to have clicked that very button, in time for both Discord and the ask.
func (w *world) checkChoice(s *speech, choice string, m *said) {
	clicked := slices.ContainsFunc(w.discord.clicks, func(c *click) bool {
		return c.User == authorID && c.inTime && c.at.Before(m.at.Add(s.expires+w.clockError())) &&
			slices.Contains(m.sent.enclosure().Buttons, message.Button{ID: c.Button, Label: choice})
	})
	if !clicked {
		w.breach("ask: %s has the answer %q, which the author did not click in time on %s", s, choice, m.ID)
	}
}

// standing returns the outcomes that the store has no excuse to have lost.
func (w *world) standing(s *speech) []outcome {
	return slices.DeleteFunc(slices.Clone(s.outcomes), func(o outcome) bool { return w.model.forgot(o.at) || w.outlived(s) })
}

func (w *world) ended(s *speech, choice string) {
	for _, o := range w.standing(s) {
		if o.choice != choice {
			w.breach("ask: %s has two outcomes, %q and %q", s, o.choice, choice)
		}
	}
	switch {
	case choice != "":
	case time.Since(s.first) >= s.expires-w.clockError():
		w.count("ask ran out")
	case s.withdrawn:
		w.count("ask withdrawn")
	default:
		w.breach("ask: %s has expired before its time", s)
	}
	s.outcomes = append(s.outcomes, outcome{time.Now(), choice})
}

func (w *world) judgeButtons(s *speech, m *said) {
	over := time.Since(m.at) > s.expires+w.clockError()+tidyWithin ||
		slices.ContainsFunc(w.standing(s), func(o outcome) bool { return o.at.After(m.at) && time.Since(o.at) > tidyWithin })
	if over && !m.sent.revised {
		w.breach("ask: message %s of %s is long over, and has its buttons", m.ID, s)
	}
}
