package backfill

import (
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

// setClock corrects the pass's times after an answer. Until Discord answers, its time is a guess from the
// local clock, which may have been set forward. A time that is too late would vouch for messages that are
// not written yet, and one that is too early only costs a read, so the earliest estimate counts.
func (p *pass) setClock() {
	if began := p.onDiscord(p.started); began.Before(p.began) {
		p.began = began
	}
	if !p.guessed {
		return
	}
	p.guessed = false
	if born := p.onDiscord(p.born); born.Before(p.marks[0].Confirmed.Add(-time.Second)) {
		first := firstMark(born.Add(-time.Second)) // Discord tells the time in whole seconds
		p.marks[0], p.save[0] = first, first
	}
}

// onDiscord returns what Discord's clock showed at an earlier reading of the local one.
func (l *lane) onDiscord(local time.Time) time.Time {
	now := l.Discord.Now()
	return now.Add(-l.Clock.Now().Sub(local))
}

func firstMark(born time.Time) Mark { return Mark{Last: message.IDBefore(born), Confirmed: born} }
