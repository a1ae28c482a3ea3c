//go:build unix

package store

import (
	"context"
	"errors"

	"github.com/earshot-mcp/earshot/adapters/sqlite"
	"github.com/earshot-mcp/earshot/apps/worker/internal/admin"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
)

// ErrOlderWorker says that opening the SQLite file would upgrade it, and so break the worker that is using it.
var ErrOlderWorker = errors.New("the running worker is of an earlier version, and its store has an earlier format")

// OpenBesideWorker is [Place.OpenFilled] of the store in use, for a command that may run while a worker does.
// Postgres knows its workers, and refuses such an upgrade by itself.
func OpenBesideWorker(ctx context.Context, c config.Config) (Store, error) {
	place := Of(c)
	if !place.IsFile() {
		return place.OpenFilled(ctx)
	}
	// Opening says better what is wrong with a file that cannot be read.
	if due, _ := sqlite.UpgradeDue(ctx, place.address); due {
		if _, err := admin.Ask(ctx, c.StateDir); !errors.Is(err, admin.ErrStopped) {
			return nil, ErrOlderWorker
		}
	}
	return place.OpenFilled(ctx)
}
