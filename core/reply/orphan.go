package reply

import (
	"context"

	"github.com/earshot-mcp/earshot/core/tool"
)

// Orphan is an entry that was imported without its event. It has no channel id, so we can report its
// status but never send it.
type Orphan struct{ entry Entry }

// Orphan returns such an entry, or ErrNotFound.
func (l *Ledger) Orphan(ctx context.Context, eventID string) (Orphan, error) {
	entry, err := l.config.Store.Reply(ctx, eventID)
	if err == nil && (entry.Channel != 0 || !entry.fixed()) {
		return Orphan{}, ErrNotFound
	}
	return Orphan{entry}, err
}

// Reply returns the record for the same text, and refuses another.
func (o Orphan) Reply(text string) (tool.Receipt, error) {
	if text != o.entry.Text {
		return tool.Receipt{}, o.entry.changed()
	}
	return delivery{o.entry, true}.receipt(), nil
}
