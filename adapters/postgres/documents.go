package postgres

import (
	"bytes"
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/earshot-mcp/earshot/core/transfer"
)

var saveDocument = upsert("earshot_documents", "name", `name, content`)

func documentFields(d *transfer.Document) []any { return []any{(*text)(&d.Name), (*blob)(&d.Content)} }

func loadDocument(b *pgx.Batch, name string, content *[]byte) {
	*content = nil
	scanRow(b, []any{(*blob)(content)}, `SELECT content FROM earshot_documents WHERE name = $1`, text(name))
}

// Document implements document.Store.
func (s *Store) Document(ctx context.Context, name string) (content []byte, err error) {
	err = s.db.read(ctx, func(b *pgx.Batch) { loadDocument(b, name, &content) })
	return content, err
}

// UpdateDocument implements document.Store.
func (s *Store) UpdateDocument(ctx context.Context, name string, update func([]byte) ([]byte, error)) error {
	var before []byte
	return s.db.update(ctx, lockOf("document", name), func(b *pgx.Batch) { loadDocument(b, name, &before) }, func(b *pgx.Batch) error {
		content, err := update(bytes.Clone(before))
		if err != nil || bytes.Equal(content, before) {
			return err
		}
		if len(content) == 0 {
			b.Queue(`DELETE FROM earshot_documents WHERE name = $1`, text(name))
		} else {
			b.Queue(saveDocument, text(name), blob(content))
		}
		s.notify(b, changed)
		return nil
	})
}
