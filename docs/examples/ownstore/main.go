// Command ownstore is the whole worker, with its settings and commands, on a store that it opens itself.
package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/earshot-mcp/earshot/adapters/sqlite"
	"github.com/earshot-mcp/earshot/apps/worker/workercli"
	"github.com/earshot-mcp/earshot/core/worker"
)

const file = "own.sqlite"

// store stands for yours. It borrows every port from SQLite; a method of its own would replace one.
type store struct{ *sqlite.Store }

func open(ctx context.Context, request workercli.StoreRequest) (worker.Store, error) {
	path := filepath.Join(request.StateDir, file)
	if _, err := os.Stat(path); err != nil && !request.Create {
		return nil, err // a command such as status must not make the file
	}
	inner, err := sqlite.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	return store{inner}, nil
}

func main() {
	workercli.Main("ownstore", os.Args[1:], workercli.Options{OpenStore: open, StoreName: file})
}
