package receipt

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/retry"
	"github.com/earshot-mcp/earshot/core/message"
)

const (
	maxTries = 8 // about three minutes
	// mutePeriod is how long a conversation in which the bot may not react is left alone.
	mutePeriod = time.Hour

	// Discord's codes.
	missingAccess     = 50001
	missingPermission = 50013
)

// request makes one call to Discord. Its error is the store's.
type request func(context.Context) error

// nextRequest returns what is to be done first, or nil. Lines are few, so they go before reactions.
func (s *service) nextRequest() request {
	if line := s.nextLine(); line != nil {
		return line
	}
	var first *item
	for _, it := range s.Items {
		if (it.stale() || s.lacksSign(it)) && (first == nil || !first.outranks(it)) {
			first = it
		}
	}
	switch {
	case first == nil:
		return nil
	case first.stale():
		return func(ctx context.Context) error { s.unreact(ctx, first); return nil }
	}
	return func(ctx context.Context) error { return s.react(ctx, first) }
}

func (it *item) stale() bool { return it.Shown != none && it.Shown != it.wanted }

func (s *service) lacksSign(it *item) bool {
	return it.wanted != none && it.wanted != it.Barred && !it.Sure && (it.Signed || s.fresh(it.Written)) &&
		!s.Clock.Now().Before(s.conversation(it.Channel).Muted)
}

// outranks puts the newest state first. Among equals it clears up first, so that load leaves no stale signs behind.
func (it *item) outranks(other *item) bool {
	if !it.changed.Equal(other.changed) {
		return it.changed.After(other.changed)
	}
	return it.wanted == none && other.wanted != none
}

func (s *service) react(ctx context.Context, it *item) error {
	if it.Shown != it.wanted {
		it.Shown, it.Signed, s.dirty = it.wanted, true, true
	}
	if err := s.save(ctx); err != nil {
		return err
	}
	fault := s.call(ctx, &it.tries, func(ctx context.Context) error {
		return s.Discord.React(ctx, it.Channel, it.Message, string(it.Shown))
	})
	switch {
	case fault == nil:
		it.Sure, it.Barred = true, none
	case fault.Kind == message.Refused:
		it.Shown, it.Barred, it.closed = none, it.wanted, fault.Gone()
		if fault.Code == missingAccess || fault.Code == missingPermission {
			s.conversation(it.Channel).Muted = s.Clock.Now().Add(mutePeriod)
			s.Logger.Warn("cannot show receipts", "channel", it.Channel, "error", fault)
		}
	case it.tries >= maxTries:
		it.Barred = it.wanted
	default:
		return nil
	}
	s.dirty = true
	return nil
}

func (s *service) unreact(ctx context.Context, it *item) {
	it.Sure, s.dirty = false, true
	fault := s.call(ctx, &it.tries, func(ctx context.Context) error {
		return s.Discord.Unreact(ctx, it.Channel, it.Message, string(it.Shown))
	})
	if fault == nil || fault.Kind == message.Refused || it.tries >= maxTries {
		it.Shown, it.tries = none, 0
		it.closed = it.closed || fault != nil && fault.Gone()
	}
}

// call returns nil if the request succeeded. After a fault that may pass, it counts the try and pauses all requests.
func (s *service) call(ctx context.Context, tries *int, do func(context.Context) error) *message.Fault {
	ctx, cancel := clock.WithTimeout(ctx, s.Clock, callTimeout)
	defer cancel()
	err := do(ctx)
	if err == nil {
		*tries = 0
		return nil
	}
	s.Logger.Debug("receipt not shown", "error", err)
	fault := message.FaultOf(err)
	if fault.Kind != message.Refused {
		*tries++
		s.pace.pause(s.Clock.Now().Add(max(fault.Wait, steadyGap+retry.Backoff(*tries+2))))
	}
	return fault
}
