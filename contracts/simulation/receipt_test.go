package simulation

import (
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/feature"
)

var reactions = map[string]string{"👀": "reaction: taken", "💤": "reaction: waiting", "⚠️": "reaction: trouble"}

// maySign reports whether a worker may tell a message's writer where it stands.
func (w *world) maySign(k *process, m *said) bool {
	// A sign may wait out a rate limit, or a freeze.
	recent := time.Since(m.at) < time.Hour+2*time.Minute+w.clockError() || k.thaws.Load() != 0
	return w.has(feature.Receipts) && w.trusts(m.Author.ID) && recent
}

// noticed checks a message that no agent has asked for.
func (w *world) noticed(k *process, m *said) {
	concerned := func(other *said) bool { return other.Channel == m.Channel && w.maySign(k, other) }
	if !m.sent.out.Quiet || m.sent.out.With != nil || !slices.ContainsFunc(w.discord.messages, concerned) {
		w.breach("destination: the bot wrote in %s what no agent said and no trusted person is owed: %.40q", m.Channel, m.Text)
	}
	w.count("notice of the worker")
}

func (w *world) reacted(k *process, m *said, emoji string) {
	if !w.maySign(k, m) || len(m.logged) == 0 || reactions[emoji] == "" {
		w.breach("destination: message %s of %s got %s, and is owed no such sign", m.ID, m.Author.ID, emoji)
	}
	w.count(reactions[emoji])
}
