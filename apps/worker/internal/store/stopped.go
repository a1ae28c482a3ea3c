//go:build unix

package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/statedir"
	"github.com/earshot-mcp/earshot/core/lease"
)

// WhileStopped runs work on a store that no worker is using.
func WhileStopped(ctx context.Context, c config.Config, place Place, work func(Store) error) error {
	dir, err := statedir.Open(c.StateDir)
	if errors.Is(err, statedir.ErrBusy) {
		return errors.New("the worker is running; stop it first")
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	store, err := place.OpenFilled(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = Close(store) }()
	if shared, ok := store.(lease.Store); ok {
		roll, err := shared.Roll(ctx)
		if err != nil {
			return err
		}
		if slices.Contains(slices.Collect(maps.Values(roll)), true) {
			return fmt.Errorf("a worker is using %s; stop all of them first (a killed one counts for five seconds more)", place)
		}
	}
	return work(store)
}
