package feed

import (
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// Way is how an event reaches a reader.
type Way string

// The ways of a feed.
const (
	ByPoll    Way = "poll"
	ByStream  Way = "stream"
	ByChannel Way = "channel" // a stream of trusted events, for an agent with a shell
)

// handed tells the hooks that a reader has been given an event.
func (s *Service) handed(way Way, e protocol.Envelope) {
	if cursor, err := event.ParseCursor(e.Cursor); err == nil && s.config.Handed != nil {
		s.config.Handed(way, cursor.Position())
	}
	s.config.Delivered(e)
}
