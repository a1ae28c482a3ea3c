package inbox

import (
	"maps"
	"sync"

	"github.com/earshot-mcp/earshot/core/message"
)

// refusals counts the messages that were not events.
type refusals struct {
	mu     sync.Mutex
	counts map[Reason]int
}

// Refusals returns how many messages were refused for each reason since the Inbox was opened.
func (in *Inbox) Refusals() map[Reason]int {
	in.refusals.mu.Lock()
	defer in.refusals.mu.Unlock()
	return maps.Clone(in.refusals.counts)
}

// refuse counts a message. Nothing of it is kept or logged, not even who wrote it.
func (in *Inbox) refuse(_ message.Message, reason Reason) {
	if reason == OwnMessage {
		return
	}
	r := &in.refusals
	r.mu.Lock()
	if r.counts == nil {
		r.counts = map[Reason]int{}
	}
	r.counts[reason]++
	r.mu.Unlock()
	if reason != NotMentioned && reason != OtherGuild { // a guild's chatter would drown the log
		in.config.Logger.Debug("message refused", "reason", reason)
	}
}
