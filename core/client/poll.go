package client

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
)

const defaultPollWait = time.Second

type pollResult struct {
	Events     []json.RawMessage `json:"events"`
	Cursor     string            `json:"cursor"`
	Truncated  bool              `json:"truncated"`
	HasMore    bool              `json:"hasMore"`
	NextPollMs *float64          `json:"nextPollMs"`
}

// poll asks for the next page only when the loop has handled the one before.
func (r *reading) poll() error {
	for {
		from := r.feed.Cursor
		page, err := timed(r, func(ctx context.Context) (pollResult, error) {
			return call[pollResult](ctx, r.Server, "events/poll", r.feed.Name, r.params())
		})
		if err == nil {
			err = r.page(page)
		}
		if err != nil {
			return err
		}
		// A server that promises more but gets nowhere must not be asked without pause.
		if page.HasMore && (r.feed.Cursor != from || from == "" && len(page.Events) > 0) {
			continue
		}
		if err := clock.Sleep(r.ctx, r.Clock, span(page.NextPollMs, defaultPollWait)); err != nil {
			return err
		}
	}
}

func (r *reading) page(page pollResult) error {
	if len(page.Events) == 0 {
		return r.active(page.Cursor, page.Truncated)
	}
	if err := r.active("", page.Truncated); err != nil { // the page's cursor lies after its events
		return err
	}
	for i, envelope := range page.Events {
		update := r.arrival(envelope)
		if i == len(page.Events)-1 { // some servers give polled events no cursor of their own
			update.Cursor = cmp.Or(page.Cursor, update.Cursor)
		}
		if err := r.tell(update); err != nil {
			return err
		}
	}
	return nil
}
