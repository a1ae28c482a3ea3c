package memstore

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/inbox"
)

// Claim implements inbox.Store.
func (s *Store) Claim(ctx context.Context, identity inbox.Identity) (inbox.Identity, error) {
	if err := s.lockToWrite(ctx); err != nil {
		return inbox.Identity{}, err
	}
	defer s.mu.Unlock()
	if s.identity == nil {
		s.identity = &identity
	}
	return *s.identity, nil
}

// Usage implements inbox.Store.
func (s *Store) Usage(ctx context.Context, source string, after, until time.Time) (usage inbox.Usage, err error) {
	if err := s.lock(ctx); err != nil {
		return inbox.Usage{}, err
	}
	defer s.mu.Unlock()
	for _, e := range s.entries {
		if e.Source == "" {
			continue
		}
		if usage.All++; e.Source != source {
			continue
		}
		if usage.Held++; e.Time.After(after) && !e.Time.After(until) {
			usage.InSpan++
		}
	}
	return usage, nil
}
