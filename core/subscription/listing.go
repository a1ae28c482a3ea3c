package subscription

import (
	"time"

	"github.com/earshot-mcp/earshot/core/event"
)

// IDPrefix begins the id of every subscription.
const IDPrefix = "sub_"

// StateAt is the subscription's state, counting an expiry that no worker has recorded yet.
func (s Subscription) StateAt(now time.Time) State {
	if s.State == Active && !s.Live(now) {
		return Expired
	}
	return s.State
}

// Behind counts the entries of any type, up to head, that the subscription has yet to pass.
func (s Subscription) Behind(head event.Position) event.Position {
	return max(head-s.Progress.Done.Position, 0)
}
