package sqlite

import (
	"bytes"
	"context"
)

// Document implements document.Store.
func (s *Store) Document(ctx context.Context, name string) ([]byte, error) {
	return read(ctx, s.db, func(c *conn) ([]byte, error) { return loadDocument(c, name) })
}

func loadDocument(c *conn, name string) ([]byte, error) {
	return one(c, func(content *[]byte) []any { return []any{content} }, nil, `SELECT content FROM documents WHERE name = ?`, name)
}

// UpdateDocument implements document.Store.
func (s *Store) UpdateDocument(ctx context.Context, name string, update func([]byte) ([]byte, error)) error {
	return s.db.write(ctx, func(c *conn) error {
		before, err := loadDocument(c, name)
		if err != nil {
			return err
		}
		content, err := update(bytes.Clone(before))
		if err != nil || bytes.Equal(content, before) {
			return err
		}
		return saveDocument(c, name, content)
	})
}

func saveDocument(c *conn, name string, content []byte) error {
	if len(content) == 0 {
		return c.exec(`DELETE FROM documents WHERE name = ?`, name)
	}
	return c.exec(`REPLACE INTO documents (name, content) VALUES (?, ?)`, name, content)
}
