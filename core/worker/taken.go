package worker

import (
	"context"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/report"
)

// Taken reports whether any agent has got an event: by a webhook that it acknowledged, or by poll, stream or
// channel. It returns event.ErrNotFound for an event that the log does not hold.
//
// True is certain. False can be late: another worker on the store tells of a feed within two seconds and of
// a webhook within a minute, and never if it is killed first.
func (w *Worker) Taken(ctx context.Context, eventID string) (bool, error) {
	entry, err := w.log.Find(ctx, eventID)
	if err != nil {
		return false, err
	}
	trail, err := report.ReadTrail(ctx, w.config.Store, w.tracker.Unsaved())
	return trail.Taken.Has(entry.Position), err
}

// trackWebhooks returns a hook that notes each acknowledged webhook, and then calls next unless it is nil.
func (w *Worker) trackWebhooks(next func(protocol.Envelope)) func(protocol.Envelope) {
	return func(e protocol.Envelope) {
		if cursor, err := event.ParseCursor(e.Cursor); err == nil {
			w.handed(report.ByWebhook, cursor.Position())
		}
		if next != nil {
			next(e)
		}
	}
}
