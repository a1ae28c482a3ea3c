package inbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
)

// Desk carries out the agent's tools. The conversation always comes from the stored event.
type Desk struct {
	Scope   Scope
	Log     *event.Log
	History message.History
	Ledger  *reply.Ledger
	Clock   clock.Clock // nil is the system's

	// These may be nil. Without Fetcher and Venues, a context holds only what its page of history tells.
	// Attachment needs Fetcher and Downloader.
	Fetcher    message.Fetcher
	Venues     message.VenueFinder
	Downloader message.Downloader
	// DM is needed to say something without an event.
	DM *AuthorDM
	// Typing, unless nil, is kept on by the progress tool.
	Typing *Typing
}

var _ tool.Backend = Desk{}

// Locate implements [tool.Backend].
func (d Desk) Locate(ctx context.Context, eventID string) (tool.Origin, error) {
	entry, payload, err := d.find(ctx, eventID)
	if err != nil {
		origin, _, err := d.orphan(ctx, eventID, err)
		return origin, err
	}
	return tool.Origin{Name: entry.Name, Channel: payload.Channel, Guild: payload.Guild}, nil
}

// find treats an event that today's scope does not cover like one that never was.
func (d Desk) find(ctx context.Context, eventID string) (event.Entry, Payload, error) {
	if err := (need.Fields{"Log": d.Log != nil}).Check("inbox.Desk"); err != nil {
		return event.Entry{}, Payload{}, err
	}
	entry, err := d.Log.Find(ctx, eventID)
	if err != nil && !errors.Is(err, event.ErrNotFound) {
		return event.Entry{}, Payload{}, fmt.Errorf("find an event: %w", err)
	}
	payload, ok := d.Scope.authorized(entry.Event)
	if !ok {
		return event.Entry{}, Payload{}, tool.Refuse(tool.EventNotFound, "no retained, authorized event has that event_id")
	}
	return entry, payload, nil
}
