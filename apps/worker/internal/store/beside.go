//go:build unix

package store

import (
	"context"
	"errors"

	"github.com/earshot-mcp/earshot/adapters/sqlite"
	"github.com/earshot-mcp/earshot/apps/worker/internal/admin"
)

// ErrOlderWorker says that opening the SQLite file would upgrade it, and so break the worker that is using it.
var ErrOlderWorker = errors.New("the running worker is of an earlier version, and its store has an earlier format")

// OpenBesideWorker is [Place.OpenFilled] for a command that may run while a worker does.
// Postgres knows its workers, and refuses such an upgrade by itself.
func (p Place) OpenBesideWorker(ctx context.Context, stateDir string) (Store, error) {
	if !p.IsFile() {
		return p.OpenFilled(ctx)
	}
	// Opening says better what is wrong with a file that cannot be read.
	if due, _ := sqlite.UpgradeDue(ctx, p.address); due {
		if _, err := admin.Ask(ctx, stateDir); !errors.Is(err, admin.ErrStopped) {
			return nil, ErrOlderWorker
		}
	}
	return p.OpenFilled(ctx)
}
