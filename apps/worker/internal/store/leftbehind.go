//go:build unix

package store

import (
	"context"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/transfer"
)

// Unused reports whether a store is as new. One without transfer.Store counts as that until a worker has run on it.
func Unused(ctx context.Context, store Store) (bool, error) {
	if whole, ok := store.(transfer.Store); ok {
		return whole.Empty(ctx)
	}
	workers, err := report.Roster(ctx, store)
	return len(workers) == 0, err
}

// CopyCommand returns the command that fills the place from the SQLite file in the state folder.
func (p Place) CopyCommand() string {
	if p.IsOwn() {
		return program.Name() + " copy-store --to " + OwnWord
	}
	return program.Name() + " copy-store --to URL"
}
