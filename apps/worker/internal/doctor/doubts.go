//go:build unix

package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/store"
	"github.com/earshot-mcp/earshot/core/reply"
)

// doubts notes the entries of any key that wait for a verdict. One that is merely on its way does not.
func (r *Report) doubts(ctx context.Context, s store.Store) {
	entries, err := reply.Unsettled(ctx, s)
	if err != nil {
		r.check("review").fail(err.Error(), damaged)
		return
	}
	entries = slices.DeleteFunc(entries, func(e reply.Entry) bool {
		return slices.ContainsFunc(e.Parts, func(p reply.Part) bool { return p.State == reply.Sending && time.Now().Before(p.Deadline) })
	})
	if len(entries) > 0 {
		r.check("review").note(fmt.Sprintf("replies, posts, asks and notifications that may or may not be in Discord: %d", len(entries)),
			"settle them with `"+program.Name()+" review`")
	}
}
