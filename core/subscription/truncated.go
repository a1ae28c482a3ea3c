package subscription

import (
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
)

// A truncated result can be lost on its way, so making one settles no debt. Its cursor is the place just
// after the loss, and a subscriber that presents that cursor has had the result. Until then, or until a gap
// envelope is accepted, every refresh says truncated and every other cursor is marked as unheard.

const (
	// unproven, as Told, Refused and Reported, marks a debt that a subscription was born with. It lies
	// below every position, since the loss can be at the very start of the log.
	unproven event.Position = -1
	// proofGrace is how long such a debt waits before it is also sent as a gap envelope.
	proofGrace = 30 * time.Second
)

// bornOwing returns a new subscription whose first result is truncated.
func (s Subscription) bornOwing() Subscription {
	p := &s.Progress
	p.Lost, p.Told, p.Refused, s.Reported = p.Done, unproven, unproven, unproven
	return s
}

func (s Subscription) owesFromBirth() bool {
	return s.OwesGap() && s.Progress.Told == unproven && s.Progress.Lost.Position == s.Start
}

// mayHide reports whether a reader that goes on from a position would pass a loss of this subscription
// without having heard of it. Only the last loss is stored, and others may lie anywhere after the last one heard of.
func (s Subscription) mayHide(from event.Position) bool {
	return s.owesFromBirth() && from >= s.Start || s.OwesGap() && from > max(s.Start, s.Progress.Told, s.Reported)
}

// proves reports whether the request shows that the subscriber has heard of the subscription's last loss.
func (s *Service) proves(r request, sub Subscription) bool {
	return sub.OwesGap() && r.replay.Cursor != nil && *r.replay.Cursor == s.config.Log.Cursor(sub.Progress.Lost)
}

// cursorFor returns the cursor that goes with anything but the report of a loss.
func (s *Service) cursorFor(sub Subscription, at event.Point) string {
	cursor := s.config.Log.Cursor(at)
	if sub.OwesGap() {
		cursor = cursor.Unheard()
	}
	return cursor.String()
}

// answered remembers, by subscription, the last loss that this process has put into a result. A subscriber
// that sends no cursor can prove nothing, and would otherwise be told of one loss at every refresh.
type answered struct {
	mu     sync.Mutex
	losses map[string]event.Point
}

func (a *answered) add(id string, lost event.Point) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.losses == nil || len(a.losses) > maxStored {
		a.losses = map[string]event.Point{}
	}
	a.losses[id] = lost
}

func (a *answered) has(id string, lost event.Point) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	last, ok := a.losses[id]
	return ok && last == lost
}
