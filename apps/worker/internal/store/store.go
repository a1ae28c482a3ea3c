//go:build unix

// Package store opens the store that the settings choose.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/earshot-mcp/earshot/adapters/postgres"
	"github.com/earshot-mcp/earshot/adapters/sqlite"
	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/statedir"
	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/document"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/subscription"
	"github.com/earshot-mcp/earshot/core/transfer"
)

// Store is all that both kinds of store offer.
type Store interface {
	event.Store
	subscription.Store
	reply.Store
	inbox.Store
	backfill.Store
	document.Store
	transfer.Store
	// Commits counts the write transactions since the store was opened.
	Commits() int64
	Close() error
}

// SharedLag is how old a sender's view of a subscription may be when other workers can change it.
const SharedLag = 25 * time.Millisecond

// Place is a Postgres URL or the path of an SQLite file.
type Place string

// Of returns where the settings put the store.
func Of(c config.Config) Place {
	if c.DatabaseURL != "" {
		return Place(c.DatabaseURL)
	}
	return Place(statedir.StorePath(c.StateDir))
}

// Shared reports whether the place is a Postgres database.
func (p Place) Shared() bool { return config.IsPostgres(string(p)) }

// String names the place without its password.
func (p Place) String() string {
	if p.Shared() {
		return postgres.Describe(string(p))
	}
	return string(p)
}

// Open opens the store, and makes it if it is new. An error that waiting cannot mend is marked as lasting.
func (p Place) Open(ctx context.Context) (Store, error) {
	var store Store
	var err error
	if p.Shared() {
		store, err = postgres.Open(ctx, string(p))
	} else {
		store, err = sqlite.Open(ctx, string(p))
	}
	for _, lasting := range []error{sqlite.ErrNewerFormat, sqlite.ErrNotAStore, sqlite.ErrDamaged, postgres.ErrNewerFormat, postgres.ErrRefused} {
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
	if _, err := os.Stat(string(p)); !p.Shared() && errors.Is(err, fs.ErrNotExist) {
		return nil, missing
	}
	store, err := p.Open(ctx)
	if err != nil {
		return nil, err
	}
	empty, err := store.Empty(ctx)
	if err == nil && empty {
		err = missing
	}
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return store, nil
}
