package reply

import (
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

const (
	// Two clocks that differ by less than sameClock are one clock, read twice.
	sameClock = 50 * time.Millisecond
	// correctionError is how far off a corrected clock may still be: Discord tells the time in whole seconds.
	correctionError = 2 * time.Second
)

// moment is one instant, on the local clock and on Discord's.
type moment struct{ local, discord time.Time }

// Doubt says that the store may have been replaced by an older copy, as it may at any start. Before
// the first reply to an earlier message, history is then searched for one.
func (l *Ledger) Doubt() { l.doubted.Store(new(l.now())) }

func (l *Ledger) now() moment {
	local, discord := l.config.Clock.Now(), l.config.DiscordClock.Now()
	if discord.Sub(local).Abs() > sameClock {
		discord = discord.Add(correctionError)
	}
	return moment{local, discord}
}

// SureSince returns the time of the last Doubt on Discord's clock: the store cannot have forgotten a later reply.
// Discord's time may have been a guess then, so that moment is also counted back from now, and the later one holds.
func (l *Ledger) SureSince() time.Time {
	then, now := l.doubted.Load(), l.now()
	if countedBack := now.discord.Add(-now.local.Sub(then.local)); countedBack.After(then.discord) {
		return countedBack
	}
	return then.discord
}

// mayHaveForgotten reports whether a question is older than the last Doubt. A question from the future shows
// that Discord's time is still a guess.
func (l *Ledger) mayHaveForgotten(question message.ID) bool {
	asked := question.Time()
	return asked.Before(l.SureSince()) || asked.After(l.now().discord.Add(correctionError))
}
