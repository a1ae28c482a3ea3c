// Package workercli is the whole command line of earshot-worker, with its settings, for another main to
// run: the stock worker on a store of their own, or inside a larger program.
// docs/examples/ownstore is such a main. To run a worker without the command line, use core/worker.
//
// This package is for users of the library.
package workercli

import (
	"context"

	"github.com/earshot-mcp/earshot/core/worker"
)

// Options are what a program can change. The zero value is the stock worker.
type Options struct {
	// OpenStore opens the store that the worker and all commands use in place of SQLite and Postgres.
	// MCP_EVENTS_DATABASE_URL is then refused. Commands are processes of their own, so the store must
	// bear being open in several at once.
	//
	// The store's methods say what else it can do. With transfer.Store it can be backed up, copied and
	// imported into. With lease.Store it is shared between workers, and with lease.Notifier they need not
	// poll it. With "Commits() int64" the metrics count its commits. With io.Closer it is closed after use.
	OpenStore func(context.Context, StoreRequest) (worker.Store, error)

	// StoreName is what status, doctor and errors call that store. It must hold no secret.
	StoreName string
}

// StoreRequest is what [Options.OpenStore] is asked for.
type StoreRequest struct {
	// StateDir is the worker's private folder. It exists if Create is set.
	StateDir string

	// Create says that a store that does not exist should be made. A command that only looks leaves it
	// unset, and takes an error that wraps fs.ErrNotExist to mean that there is no store yet.
	Create bool
}

// Main runs the command that args choose; they do not include the program's name. Help and errors call
// the program by name. Main handles the signals to stop, and returns if the command succeeds. After
// --help, --version or a failure it ends the process, with 78 if a restart cannot mend the failure.
func Main(name string, args []string, options Options) { run(name, args, options) }
