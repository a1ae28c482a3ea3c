package inbox

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

// Store is what the inbox needs to know beside the log itself.
type Store interface {
	// Claim stores the identity if the store has none yet, and returns the one it has now.
	Claim(ctx context.Context, identity Identity) (Identity, error)

	// Usage counts events in the log by their Source. Its cost does not grow with the size of the
	// log. The span excludes after and includes until.
	Usage(ctx context.Context, source string, after, until time.Time) (Usage, error)
}

// Identity says whose store it is.
type Identity struct {
	Bot   message.ID
	Owner string
}

// Usage is how much of the log guests take up.
type Usage struct {
	InSpan int // events of the source whose Time lies in the span
	Held   int // events of the source
	All    int // events that have any source
}
