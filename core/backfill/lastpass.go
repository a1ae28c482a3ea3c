package backfill

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/tool"
)

// LastPass returns when, on Discord's clock, the last complete pass over the stalest scope began. It is
// zero if a scope has no marks yet.
func LastPass(ctx context.Context, store Store, scope inbox.Scope) (time.Time, error) {
	names := []string{tool.DMEvent}
	if scope.Guild != 0 {
		names = append(names, tool.MentionEvent)
	}
	passes := make([]time.Time, len(names))
	for i, name := range names {
		marks, err := store.Marks(ctx, ScopeOf(scope, name))
		if err != nil {
			return time.Time{}, fmt.Errorf("read the marks: %w", err)
		}
		if whole := slices.IndexFunc(marks, func(m Mark) bool { return m.Conversation == 0 }); whole >= 0 {
			passes[i] = marks[whole].Confirmed
		}
	}
	return slices.MinFunc(passes, time.Time.Compare), nil
}
