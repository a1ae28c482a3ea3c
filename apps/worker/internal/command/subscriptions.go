//go:build unix

package command

import (
	"context"

	"github.com/earshot-mcp/earshot/apps/worker/internal/operator"
	"github.com/earshot-mcp/earshot/apps/worker/internal/show"
	"github.com/earshot-mcp/earshot/core/subscription"
)

type subscriptionsCommand struct {
	List   subscriptionsListCommand   `cmd:"" help:"List the webhook subscriptions."`
	Revoke subscriptionsRevokeCommand `cmd:"" help:"End a subscription, and free its place."`
	Rewind subscriptionsRewindCommand `cmd:"" help:"Deliver again from an event on, in order."`
}

// shortID is enough of an id for any command.
func shortID(id string) string { return id[:min(len(id), 16)] }

type subscriptionsListCommand struct{ show.Flags }

func (command subscriptionsListCommand) Run(ctx context.Context, cli *cli) error {
	return operator.Report(ctx, cli.source(), command.Flags,
		func(o *operator.Installation) ([]operator.Subscription, error) { return o.ListSubscriptions(ctx) },
		command.describe)
}

func (subscriptionsListCommand) describe(page *show.Page, all []operator.Subscription) {
	if len(all) == 0 {
		page.Line(show.Plain("There are no webhook subscriptions."))
		return
	}
	var rows [][]show.Cell
	for _, sub := range all {
		state, note := show.Plain("%s", sub.State), show.Plain("%s", sub.Cause)
		if sub.State == subscription.Active {
			state, note = show.Good("%s", sub.State), show.Bad("%s", sub.LastError)
		}
		rows = append(rows, []show.Cell{
			show.Plain("%s", shortID(sub.ID)), show.Plain("%s", sub.Name), show.Plain("%s", sub.Host), state,
			show.Plain("%s", show.When(sub.Expires)), show.Plain("%d", sub.Lag), show.Plain("%s", show.When(sub.LastDelivery)), note,
		})
	}
	page.Table([]string{"ID", "EVENT", "HOST", "STATE", "ENDS", "LAG", "LAST DELIVERY", "PROBLEM"}, rows)
}

// subscriptionChange is the result of a command that changes a subscription.
type subscriptionChange struct {
	ID   string `json:"id"`
	From string `json:"eventId,omitempty"`
}

type subscriptionsRevokeCommand struct {
	show.Flags
	ID string `arg:"" help:"The subscription's id, or a unique start of it."`
}

func (subscriptionsRevokeCommand) Help() string {
	return "The subscriber gets a terminated envelope and no more events. It can subscribe again while it has access: " +
		"to keep it out, use `grants revoke`, or change DISCORD_MCP_ACCESS_TOKEN."
}

func (command subscriptionsRevokeCommand) Run(ctx context.Context, cli *cli) error {
	return operator.Report(ctx, cli.source(), command.Flags,
		func(o *operator.Installation) (change subscriptionChange, err error) {
			change.ID, err = o.Revoke(ctx, command.ID)
			return change, err
		},
		func(page *show.Page, change subscriptionChange) {
			page.Line(show.Good("%s is revoked.", shortID(change.ID)))
		})
}

type subscriptionsRewindCommand struct {
	show.Flags
	ID string `arg:"" help:"The subscription's id, or a unique start of it."`
	To string `required:"" placeholder:"EVENT" help:"The first event to deliver again: an eventId, or the id of a Discord message."`
}

func (subscriptionsRewindCommand) Help() string {
	return "The subscription must be live, and cannot be moved forward. Events keep their eventId, so a receiver that " +
		"deduplicates drops those that it already has. No event is answered twice."
}

func (command subscriptionsRewindCommand) Run(ctx context.Context, cli *cli) error {
	return operator.Report(ctx, cli.source(), command.Flags,
		func(o *operator.Installation) (change subscriptionChange, err error) {
			change.ID, change.From, err = o.Rewind(ctx, command.ID, command.To)
			return change, err
		},
		func(page *show.Page, change subscriptionChange) {
			page.Line(show.Good("%s gets %s and all later events again.", shortID(change.ID), change.From))
		})
}
