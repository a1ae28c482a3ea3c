package feed

import (
	"context"

	"github.com/earshot-mcp/earshot/core/protocol"
)

const (
	nextPollMs    = 1000
	defaultEvents = 100
	maxEvents     = 1000
	maxBytes      = 1 << 20 // of event data in one result, roughly
	maxPages      = 64      // so that a poll is quick even if it passes over the events of others
)

// Poll implements events/poll.
func (s *Service) Poll(ctx context.Context, caller protocol.Caller, params protocol.PollParams) (protocol.PollResult, error) {
	limit, err := wish("maxEvents", params.MaxEvents, defaultEvents, 1, maxEvents)
	if err != nil {
		return protocol.PollResult{}, err
	}
	selection, start, err := s.begin(ctx, caller, params.Position)
	if err != nil {
		return protocol.PollResult{}, err
	}
	result := protocol.PollResult{Events: []protocol.Envelope{}, Truncated: start.Truncated, NextPollMs: nextPollMs}
	at, size := start.Point, 0
	// A loss ends a result that has events, so that "truncated" always means "before these".
	for pages := 1; params.Cursor != nil && !result.HasMore; pages++ {
		page, err := s.config.Log.Read(ctx, at)
		if err != nil {
			return protocol.PollResult{}, err
		}
		if page.Overtaken {
			if result.HasMore = len(result.Events) > 0; result.HasMore {
				break
			}
			at, result.Truncated = page.Floor, true
		}
		if len(page.Entries) == 0 {
			break
		}
		result.HasMore = pages == maxPages
		for _, e := range page.Entries {
			if selection.Includes(e) {
				if n := len(result.Events); n == int(limit) || size >= maxBytes || e.IsGap() && n > 0 {
					result.HasMore = true
					break
				}
				if size += len(e.Data); e.IsGap() {
					result.Truncated = true
				} else {
					result.Events = append(result.Events, s.config.Log.Envelope(e))
				}
			}
			at = e.Point
		}
	}
	for _, envelope := range result.Events {
		s.handed(ByPoll, envelope)
	}
	result.Cursor = s.cursor(at)
	return result, nil
}
