//go:build unix

package command

import (
	"context"
	"fmt"

	"github.com/earshot-mcp/earshot/apps/worker/internal/doctor"
	"github.com/earshot-mcp/earshot/apps/worker/internal/show"
)

type doctorCommand struct {
	show.Flags
	ServerEnvFile string `placeholder:"FILE" type:"path" help:"The server's settings file (default: server.env beside the worker's)."`
}

func (doctorCommand) Help() string {
	return "Run it as the worker's user, whether or not the worker runs. It writes no data, sends no message and opens no gateway session. " +
		"Each note and failure comes with its fix, and only a failure makes it exit with 1."
}

func (command doctorCommand) Run(ctx context.Context, cli *cli) error {
	report := doctor.Examine(ctx, cli.source(), command.ServerEnvFile)
	if err := ctx.Err(); err != nil { // the checks that were cut short prove nothing
		return err
	}
	if err := show.Print(command.Flags, report, report.Describe); err != nil {
		return err
	}
	if report.Failures > 0 {
		return fmt.Errorf("%d of %d checks failed; each has its fix in the report", report.Failures, len(report.Findings))
	}
	return nil
}
