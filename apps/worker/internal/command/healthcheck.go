//go:build unix

package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/admin"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/show"
	"github.com/earshot-mcp/earshot/core/report"
)

type healthcheckCommand struct{ show.Flags }

func (command healthcheckCommand) Run(ctx context.Context, cli *cli) error {
	c, err := config.LoadOffline(cli.source())
	if err != nil {
		return err
	}
	health, err := admin.Check(ctx, c.StateDir)
	switch {
	case errors.Is(err, admin.ErrStopped):
		err = fmt.Errorf("%w; start %s", err, program.Name())
		fallthrough
	case err != nil:
		health = report.HealthOf(report.Unknown, report.Down)
	case !health.Healthy:
		err = fmt.Errorf("unhealthy: the store is %s and the gateway is %s%s; %s", health.Store, health.Gateway,
			show.Safe(admin.Cause(ctx, c.StateDir)), cmp.Or(health.Fix, "run `"+program.Name()+" doctor`"))
	}
	return errors.Join(err, show.Print(command.Flags, health, func(page *show.Page) {
		if health.Healthy {
			page.Line(show.Good("healthy: the store is %s and the gateway is %s", health.Store, health.Gateway))
		}
	}))
}
