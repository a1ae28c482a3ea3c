package inbox

import (
	"maps"
	"slices"
	"sync"

	"github.com/earshot-mcp/earshot/core/message"
)

const maxRecent = 4096

// refusals counts the messages that were not events.
type refusals struct {
	mu     sync.Mutex
	counts map[Reason]int
	recent map[message.ID]Reason
}

// Refusals returns how many messages were refused for each reason since the Inbox was opened.
func (in *Inbox) Refusals() map[Reason]int {
	in.refusals.mu.Lock()
	defer in.refusals.mu.Unlock()
	return maps.Clone(in.refusals.counts)
}

// refuse counts a message once, though history shows it again. Only its id is kept, and nothing of it is logged.
func (in *Inbox) refuse(m message.Message, reason Reason) {
	if reason == OwnMessage || reason == PairingCode || !in.refusals.count(m.ID, reason) || reason.Chatter() {
		return
	}
	in.config.Logger.Debug("message refused", "reason", reason)
	if in.config.Refused != nil && in.config.Scope.deservesReason(m, reason) {
		in.config.Refused(m, reason)
	}
}

// Chatter reports whether the message was never meant for the bot. A guild has much of that.
func (r Reason) Chatter() bool { return r == NotMentioned || r == OtherGuild }

// outlastsEdits reports whether the reason has nothing to do with the message's wording. TooOld is left out
// because it owes a gap, which a store that failed just then would never get.
func (r Reason) outlastsEdits() bool {
	return slices.Contains([]Reason{GuestRate, GuestShare, GuestsShare, Overtaken, NoSubscriber}, r)
}

// of returns why a message was refused, if that is still remembered.
func (r *refusals) of(id message.ID) Reason {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.recent[id]
}

func (r *refusals) count(id message.ID, reason Reason) (first bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if earlier, seen := r.recent[id]; seen {
		if !earlier.outlastsEdits() {
			r.recent[id] = reason
		}
		return false
	}
	if r.counts == nil {
		r.counts, r.recent = map[Reason]int{}, map[message.ID]Reason{}
	}
	if r.counts[reason]++; !reason.Chatter() {
		if len(r.recent) >= maxRecent {
			clear(r.recent)
		}
		r.recent[id] = reason
	}
	return true
}
