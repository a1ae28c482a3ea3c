package receipt

import (
	"time"

	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
)

// over reports whether an item needs no sign any more: it was answered, or an agent had it and answered a later one.
func (b *board) over(it *item) bool {
	return it.closed || it.Taken && !it.failed && b.passed(it)
}

func (b *board) passed(it *item) bool { return b.conversation(it.Channel).Answered > it.Message }

// signOf returns the sign that an item should have now.
func (b *board) signOf(it *item, now time.Time) sign {
	switch {
	case b.over(it):
		return none
	case it.failed, it.givenUp && !it.Taken:
		return warning
	case now.Before(it.ripe()):
		return it.Shown
	case it.Taken:
		return seen
	}
	return waiting
}

// ripe returns when the item's state will have lasted long enough to be shown.
func (it *item) ripe() time.Time {
	if it.Taken {
		return it.since.Add(answerGrace)
	}
	return it.since.Add(patience)
}

// waits reports whether the item is among those that a conversation's line speaks of.
func (b *board) waits(it *item) bool { return !it.closed && !it.Taken && !it.givenUp && !b.passed(it) }

func (b *board) decide(now time.Time) {
	stillWaiting := map[message.ID]bool{}
	for _, it := range b.Items {
		if wanted := b.signOf(it, now); wanted != it.wanted {
			it.wanted, it.changed, it.tries = wanted, now, 0
		}
		if ripe := it.ripe(); now.Before(ripe) {
			it.lookAt = earlier(it.lookAt, ripe)
		}
		stillWaiting[it.Channel] = stillWaiting[it.Channel] || b.waits(it)
	}
	for channel, c := range b.Conversations {
		if c.Told && !stillWaiting[channel] {
			c.Told, b.dirty = false, true
		}
	}
}

// nextLook returns when the store must next be asked without any news, or zero.
func (b *board) nextLook() (at time.Time) {
	for _, it := range b.Items {
		if !it.closed {
			at = earlier(at, it.lookAt)
		}
	}
	return at
}

// owesLine goes by when the message was written, so one that history shows again is judged as it was the first time.
func (s *service) owesLine(reason inbox.Reason, r refusal) bool {
	return s.fresh(r.written) && !r.written.Before(s.Explained[reason].Add(time.Hour))
}
