//go:build unix

package workercli

import (
	"cmp"
	"context"

	"github.com/earshot-mcp/earshot/apps/worker/internal/command"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/core/worker"
)

func run(name string, args []string, options Options) {
	var own *config.OwnStore
	if options.OpenStore != nil {
		own = &config.OwnStore{
			Name: cmp.Or(options.StoreName, "the place that "+name+" chooses"),
			Open: func(ctx context.Context, stateDir string, create bool) (worker.Store, error) {
				return options.OpenStore(ctx, StoreRequest{StateDir: stateDir, Create: create})
			},
		}
	}
	command.Main(name, args, own)
}
