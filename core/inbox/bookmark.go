package inbox

import (
	"time"

	"github.com/earshot-mcp/earshot/core/protocol"
)

// Bookmark is what a reader of [Trusted] keeps from one stream to the next.
type Bookmark struct {
	Name  string    // of the event type; empty means both
	Began time.Time // when the reader started

	cursor  *string
	backlog *protocol.Backlog
}

// Params returns what to ask for in the next stream.
func (b *Bookmark) Params(now time.Time) protocol.StreamParams {
	params := protocol.StreamParams{Position: protocol.Position{Name: b.Name, Cursor: b.cursor}, Backlog: b.backlog}
	if b.cursor == nil { // however long the worker stays away, what it records meanwhile is owed
		params.MaxAgeMs = new(float64(max(now.Sub(b.Began).Milliseconds(), 0)))
	}
	return params
}

// Pass moves the bookmark past a notice. Call it only once the agent has been told all that the notice says.
func (b *Bookmark) Pass(notice protocol.Notice) {
	b.cursor = &notice.Cursor
	if notice.Backlog != nil {
		b.backlog = notice.Backlog
	}
}
