// Package document keeps small pieces of state that are read and written whole, and so need no table
// of their own in every store.
//
// This package is for users of the library.
package document

import (
	"context"
	"encoding/json"
	"fmt"
)

// Store keeps documents by name. It is safe for concurrent use, a write is durable when it returns
// nil, and content comes back byte for byte.
type Store interface {
	// Document returns the content, which is empty if there is no such document.
	Document(ctx context.Context, name string) ([]byte, error)

	// UpdateDocument calls update once with the content, and saves what it returns; empty deletes.
	// No other update of that name runs in between, whether or not the document exists. An error
	// from update changes nothing and is returned so that errors.Is finds it. update does not use
	// the store.
	UpdateDocument(ctx context.Context, name string, update func(content []byte) ([]byte, error)) error
}

// Read returns a JSON document, or the zero T if there is none.
func Read[T any](ctx context.Context, store Store, name string) (value T, err error) {
	content, err := store.Document(ctx, name)
	if err != nil {
		return value, fmt.Errorf("read the store's %s: %w", name, err)
	}
	return decode[T](name, content)
}

// Update changes a JSON document in one step. An error from change is returned as it is.
func Update[T any](ctx context.Context, store Store, name string, change func(*T) error) error {
	return store.UpdateDocument(ctx, name, func(content []byte) ([]byte, error) {
		value, err := decode[T](name, content)
		if err == nil {
			err = change(&value)
		}
		if err != nil {
			return nil, err
		}
		return json.Marshal(value)
	})
}

func decode[T any](name string, content []byte) (value T, err error) {
	if len(content) > 0 && json.Unmarshal(content, &value) != nil {
		return value, fmt.Errorf("the store's %s is damaged", name)
	}
	return value, nil
}
