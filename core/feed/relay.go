package feed

import (
	"context"
	"errors"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/internal/retry"
	"github.com/earshot-mcp/earshot/core/protocol"
)

const (
	maxStreams   = 256
	longestRetry = time.Second
)

// Relay returns next as a reader should see it: with at most 256 open streams, each of which outlives
// passing faults. After one it sends an error notice, keeps up the heartbeats, and resumes from its cursor.
// A nil clock is the system's.
func Relay(next protocol.Feeds, c clock.Clock) protocol.Feeds {
	return relay{Feeds: next, clock: need.Clock(c), seats: make(chan struct{}, maxStreams)}
}

type relay struct {
	protocol.Feeds
	clock clock.Clock
	seats chan struct{}
}

func (r relay) Stream(ctx context.Context, caller protocol.Caller, params protocol.StreamParams, send func(protocol.Notice) error) error {
	select {
	case r.seats <- struct{}{}:
		defer func() { <-r.seats }()
	default:
		return protocol.ResourceExhausted.Errorf("the server already has its limit of %d open streams", maxStreams).
			With(protocol.ErrorData{Limit: "streams", Max: maxStreams})
	}
	s := &relayed{clock: r.clock, send: send}
	for {
		err := r.Feeds.Stream(ctx, caller, params, s.forward)
		refusal, refused := errors.AsType[*protocol.Error](err)
		if s.cursor == "" || s.broken != nil || ctx.Err() != nil || refused && refusal.Kind != protocol.Unavailable {
			return err
		}
		if !refused {
			refusal = protocol.Unavailable.Errorf("the events cannot be read at the moment")
		}
		if err := s.pause(ctx, refusal); err != nil {
			return err
		}
		params.Cursor, params.MaxAgeMs = new(s.cursor), nil
	}
}

// relayed is the reader's view of one stream.
type relayed struct {
	clock clock.Clock
	send  func(protocol.Notice) error

	cursor   string
	period   time.Duration
	told     time.Time
	failures int   // since the last notice
	broken   error // of send
}

func (s *relayed) forward(notice protocol.Notice) error {
	s.cursor, s.failures = notice.Cursor, 0
	if notice.Kind == protocol.ActiveNotice {
		s.period = time.Duration(notice.HeartbeatMs) * time.Millisecond
	}
	return s.tell(notice)
}

func (s *relayed) tell(notice protocol.Notice) error {
	notice.Cursor = s.cursor
	s.broken, s.told = s.send(notice), s.clock.Now()
	return s.broken
}

func (s *relayed) pause(ctx context.Context, cause *protocol.Error) (err error) {
	s.failures++
	wait := min(retry.Backoff(s.failures), longestRetry, s.period)
	if s.failures == 1 {
		err = s.tell(protocol.Notice{Kind: protocol.ErrorNotice, Error: cause})
	} else if s.clock.Now().Add(wait).Sub(s.told) >= s.period {
		err = s.tell(protocol.Notice{Kind: protocol.HeartbeatNotice})
	}
	if err != nil {
		return err
	}
	return clock.Sleep(ctx, s.clock, wait)
}
