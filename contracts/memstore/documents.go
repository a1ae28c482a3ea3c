package memstore

import (
	"context"
	"slices"
)

// Document implements document.Store.
func (s *Store) Document(ctx context.Context, name string) ([]byte, error) {
	if err := s.lock(ctx); err != nil {
		return nil, err
	}
	defer s.mu.Unlock()
	return slices.Clone(s.documents[name]), nil
}

// UpdateDocument implements document.Store.
func (s *Store) UpdateDocument(ctx context.Context, name string, update func([]byte) ([]byte, error)) error {
	if err := s.lockToWrite(ctx); err != nil {
		return err
	}
	defer s.mu.Unlock()
	content, err := update(slices.Clone(s.documents[name]))
	if err != nil {
		return err
	}
	if s.documents[name] = slices.Clone(content); len(content) == 0 {
		delete(s.documents, name)
	}
	return nil
}
