//go:build unix

// Package store opens the store that the program or its settings choose.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/earshot-mcp/earshot/adapters/postgres"
	"github.com/earshot-mcp/earshot/adapters/sqlite"
	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/statedir"
	"github.com/earshot-mcp/earshot/core/transfer"
	"github.com/earshot-mcp/earshot/core/worker"
)

// Store has the ports that every store must have. The others are found by type assertion.
type Store = worker.Store

// OwnWord is how copy-store's --to names the program's own store.
const OwnWord = "own"

// Place is where a store is: in Postgres, in an SQLite file, or wherever the program keeps its own.
type Place struct {
	address string // a URL, a path, or the state folder for an own store
	own     *config.OwnStore
}

// At returns the place of a Postgres URL or of an SQLite file.
func At(address string) Place { return Place{address: address} }

// File returns the place of the SQLite file in the state folder, whether or not it is the store in use.
func File(c config.Config) Place { return At(statedir.StorePath(c.StateDir)) }

// Of returns the place of the store in use.
func Of(c config.Config) Place {
	switch {
	case c.OwnStore != nil:
		return Place{address: c.StateDir, own: c.OwnStore}
	case c.DatabaseURL != "":
		return At(c.DatabaseURL)
	}
	return File(c)
}

// IsOwn reports whether the program opens the store itself.
func (p Place) IsOwn() bool { return p.own != nil }

// IsPostgres reports whether the place is a Postgres URL.
func (p Place) IsPostgres() bool { return !p.IsOwn() && config.IsPostgres(p.address) }

// IsFile reports whether the place is the path of an SQLite file.
func (p Place) IsFile() bool { return !p.IsOwn() && !p.IsPostgres() }

// String names the place without its password.
func (p Place) String() string {
	switch {
	case p.IsOwn():
		return p.own.Name
	case p.IsPostgres():
		return postgres.Describe(p.address)
	}
	return p.address
}

// Open opens the store, and makes it if it is new. An error that waiting cannot mend is marked as lasting.
func (p Place) Open(ctx context.Context) (Store, error) { return p.open(ctx, true) }

var lastingErrors = []error{
	sqlite.ErrNewerFormat, sqlite.ErrNotAStore, sqlite.ErrDamaged, postgres.ErrNewerFormat, postgres.ErrRefused,
}

func (p Place) open(ctx context.Context, create bool) (store Store, err error) {
	switch {
	case p.IsOwn():
		if store, err = p.own.Open(ctx, p.address, create); err != nil {
			err = fmt.Errorf("open %s: %w", p, err)
		} else if store == nil {
			err = program.Lasting(fmt.Errorf("open %s: OpenStore returned neither a store nor an error", p))
		}
	case p.IsPostgres():
		store, err = postgres.Open(ctx, p.address)
	default:
		store, err = sqlite.Open(ctx, p.address)
	}
	for _, lasting := range lastingErrors {
		if errors.Is(err, lasting) {
			return nil, program.Lasting(err)
		}
	}
	if err != nil {
		return nil, err
	}
	return store, nil
}

// ErrMissing says that no worker has made the store yet.
var ErrMissing = errors.New("there is no store yet")

// OpenFilled opens a store that a worker has used, or returns ErrMissing. It makes no file.
func (p Place) OpenFilled(ctx context.Context) (Store, error) {
	missing := fmt.Errorf("%w at %s", ErrMissing, p)
	if _, err := os.Stat(p.address); p.IsFile() && errors.Is(err, fs.ErrNotExist) && sqlite.CheckLog(p.address) == nil {
		return nil, missing
	}
	store, err := p.open(ctx, false)
	if p.IsOwn() && errors.Is(err, fs.ErrNotExist) {
		return nil, missing
	}
	if err != nil {
		return nil, err
	}
	if whole, ok := store.(transfer.Store); ok { // no other store can tell that it is as new
		empty, err := whole.Empty(ctx)
		if err == nil && empty {
			err = missing
		}
		if err != nil {
			return nil, errors.Join(err, Close(store))
		}
	}
	return store, nil
}

// Close closes a store that needs it.
func Close(store Store) error {
	if closer, ok := store.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// Whole returns the port by which a store is copied from and to, or says that it lacks it.
func Whole(store Store) (transfer.Store, error) {
	whole, ok := store.(transfer.Store)
	if !ok {
		return nil, program.Lasting(errors.New(
			"this program's own store does not implement transfer.Store, so nothing can be copied from or to it"))
	}
	return whole, nil
}
