// Package feed serves an event log to readers that have no callback: by poll and by push. It stores
// nothing of them, since each keeps its own cursor.
//
// This package is for users of the library.
package feed

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// Config is what a Service needs. Delivered and Handed are optional.
type Config struct {
	Log     *event.Log
	Catalog event.Catalog
	Clock   clock.Clock // nil is the system's

	// Delivered is told of each event that is handed to a reader. It must not block.
	Delivered func(protocol.Envelope)
	// Handed is told the same, as the way and the event's position. It must not block.
	Handed func(Way, event.Position)
}

// Service answers events/poll and events/stream. It is safe for concurrent use.
type Service struct {
	config Config

	mu   sync.Mutex
	open []*Reader
}

var _ protocol.Feeds = (*Service)(nil)

// NewService returns a Service.
func NewService(config Config) *Service {
	need.Fields{"Log": config.Log != nil}.Must("feed.Config")
	config.Clock = need.Clock(config.Clock)
	if config.Delivered == nil {
		config.Delivered = func(protocol.Envelope) {}
	}
	return &Service{config: config}
}

// Reader describes an open stream.
type Reader struct {
	Names []string  `json:"names"` // of its events
	Since time.Time `json:"since"`
}

// Readers returns the open streams, the oldest first.
func (s *Service) Readers() []Reader {
	s.mu.Lock()
	defer s.mu.Unlock()
	readers := make([]Reader, len(s.open))
	for i, reader := range s.open {
		readers[i] = *reader
	}
	return readers
}

func (s *Service) enrol(names []string) (leave func()) {
	reader := &Reader{Names: names, Since: s.config.Clock.Now()}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = append(s.open, reader)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.open = slices.DeleteFunc(s.open, func(other *Reader) bool { return other == reader })
	}
}

// begin authorizes a reader and finds its place.
func (s *Service) begin(ctx context.Context, caller protocol.Caller, at protocol.Position) (selection event.Selection, start event.Start, err error) {
	if selection, err = s.config.Catalog.Select(caller.Principal, at.Name, at.Arguments); err != nil {
		return selection, start, err
	}
	replay, err := event.ParseReplay(at.Cursor, at.MaxAgeMs, s.config.Clock.Now())
	if err == nil {
		start, err = s.config.Log.Resume(ctx, replay, selection)
	}
	return selection, start, err
}

func (s *Service) cursor(p event.Point) string { return s.config.Log.Cursor(p).String() }

// wish reads a number that the reader may leave out, and that the server holds within bounds.
func wish(name string, value *float64, fallback, least, most int64) (int64, error) {
	switch {
	case value == nil:
		return fallback, nil
	case *value <= 0 || *value != math.Trunc(*value):
		return 0, protocol.InvalidParams.Errorf("%s must be a positive whole number", name)
	}
	return max(int64(min(*value, float64(most))), least), nil
}
