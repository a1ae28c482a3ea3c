//go:build unix

package command

import (
	"context"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/store"
	"github.com/earshot-mcp/earshot/core/seal"
)

type forgetKeyCommand struct{}

func (forgetKeyCommand) Help() string {
	return "Subscriptions whose secrets it sealed lapse; each resumes from its subscriber's cursor at the next refresh. Events and replies stay."
}

func (forgetKeyCommand) Run(ctx context.Context, cli *cli) error {
	c, err := config.LoadOffline(cli.source())
	if err != nil {
		return err
	}
	return store.WhileStopped(ctx, c, store.Of(c), func(s store.Store) error {
		ended, err := seal.Forget(ctx, s, time.Now())
		if err == nil {
			fmt.Printf("The store now opens with a new MCP_EVENTS_ENCRYPTION_KEY, or with none. %d subscriptions have lapsed until their next refresh.\n", ended)
		}
		return err
	})
}
