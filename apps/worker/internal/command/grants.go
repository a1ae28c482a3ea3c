//go:build unix

package command

import (
	"context"

	"github.com/earshot-mcp/earshot/apps/worker/internal/operator"
	"github.com/earshot-mcp/earshot/apps/worker/internal/show"
)

type grantsCommand struct {
	List   grantsListCommand   `cmd:"" help:"List the OAuth clients that you have approved."`
	Revoke grantsRevokeCommand `cmd:"" help:"End a client's access, with its subscriptions and streams."`
}

type grantsListCommand struct{ show.Flags }

func (grantsListCommand) Help() string {
	return "A client chooses its own name. The host that it was sent back to says more about who it is."
}

func (command grantsListCommand) Run(ctx context.Context, cli *cli) error {
	return operator.Report(ctx, cli.source(), command.Flags,
		func(o *operator.Installation) ([]operator.Grant, error) { return o.ListGrants(ctx) },
		command.describe)
}

func (grantsListCommand) describe(page *show.Page, grants []operator.Grant) {
	if len(grants) == 0 {
		page.Line(show.Plain("There are no grants. A client that uses the access token itself needs none."))
		return
	}
	var rows [][]show.Cell
	for _, g := range grants {
		rows = append(rows, []show.Cell{
			show.Plain("%s", g.ID), show.Plain("%s", g.Host), show.Plain("%s", show.When(g.Approved)),
			show.Plain("%s", show.When(g.Renewed)), show.Plain("%s", g.ClientName),
		})
	}
	page.Table([]string{"ID", "HOST", "APPROVED", "RENEWED", "CALLS ITSELF"}, rows)
}

type grantsRevokeCommand struct {
	show.Flags
	ID string `arg:"" help:"The grant's id, or a unique start of it."`
}

func (grantsRevokeCommand) Help() string {
	return "Its tokens stop working at once. The client gets in again only if you approve it again."
}

func (command grantsRevokeCommand) Run(ctx context.Context, cli *cli) error {
	return operator.Report(ctx, cli.source(), command.Flags,
		func(o *operator.Installation) (operator.Grant, error) { return o.EndGrant(ctx, command.ID) },
		func(page *show.Page, g operator.Grant) {
			page.Line(show.Good("Grant %s is revoked, with its subscriptions and streams.", g.ID))
		})
}
