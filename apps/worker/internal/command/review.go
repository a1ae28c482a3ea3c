//go:build unix

package command

import (
	"context"
	"fmt"
	"os"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/operator"
	"github.com/earshot-mcp/earshot/apps/worker/internal/show"
	"github.com/earshot-mcp/earshot/core/reply"
)

func reviewAdvice() show.Cell {
	return show.Plain("Look in Discord. If the part is there, run `%s review sent ID`; if not, `%[1]s review release ID`.", program.Name())
}

type reviewCommand struct {
	List    reviewListCommand    `cmd:"" help:"List the replies that may or may not be in Discord."`
	Sent    reviewSentCommand    `cmd:"" help:"Record that you saw the reply in Discord."`
	Release reviewReleaseCommand `cmd:"" help:"Record that the reply is not in Discord, and allow another try."`
}

type reviewListCommand struct {
	show.Flags
	Text bool `help:"Show the text of each part."`
}

func (command reviewListCommand) Run(ctx context.Context, cli *cli) error {
	return operator.Report(ctx, cli.source(), command.Flags,
		func(o *operator.Installation) ([]operator.UnsettledPart, error) {
			return o.UnsettledParts(ctx, command.Text)
		},
		command.describe)
}

func (command reviewListCommand) describe(page *show.Page, unsettled []operator.UnsettledPart) {
	if len(unsettled) == 0 {
		page.Line(show.Good("No reply needs review."))
		return
	}
	header := []string{"ID", "PART", "STATE", "BEGUN", "QUESTION", "REASON"}
	if command.Text {
		header = append(header, "TEXT")
	}
	var rows [][]show.Cell
	for _, d := range unsettled {
		rows = append(rows, []show.Cell{
			show.Plain("%s", d.EventID), show.Plain("%d of %d", d.Number, d.Parts), partCell(d.State),
			show.Plain("%s", show.When(d.Created)), show.Plain("%s", d.Link), show.Plain("%s", d.Reason), show.Plain("%s", d.Text),
		})
	}
	page.Table(header, rows)
	page.Line()
	page.Line(reviewAdvice())
}

func partCell(state reply.State) show.Cell {
	switch state {
	case reply.Sent:
		return show.Good("%s", state)
	case reply.Failed:
		return show.Bad("%s", state)
	}
	return show.Warn("%s", state)
}

type reviewSentCommand struct {
	show.Flags
	ID string `arg:"" help:"The eventId, or the id of the Discord message that was answered."`
}

func (reviewSentCommand) Help() string {
	return "The part in doubt counts as sent, for good. If the reply has later parts, the agent's identical call sends them."
}

func (command reviewSentCommand) Run(ctx context.Context, cli *cli) error {
	return operator.Report(ctx, cli.source(), command.Flags,
		func(o *operator.Installation) (operator.Decision, error) { return o.Confirm(ctx, command.ID) },
		func(page *show.Page, d operator.Decision) { describeDecision(page, d, "counts as sent") })
}

type reviewReleaseCommand struct {
	show.Flags
	ID string `arg:"" help:"The eventId, or the id of the Discord message that was to be answered."`
}

func (reviewReleaseCommand) Help() string {
	return "It resets a part that is uncertain, stuck or failed, and sends nothing: the agent must call again. Parts that were sent stay; " +
		"if there are none, the agent may use another text. Should history show the message after all, it is not sent twice. " +
		"If you deleted the message yourself, wait ten minutes: Discord takes a prompt repeat for the message that it already made."
}

func (command reviewReleaseCommand) Run(ctx context.Context, cli *cli) error {
	return operator.Report(ctx, cli.source(), command.Flags,
		func(o *operator.Installation) (operator.Decision, error) {
			d, err := o.Release(ctx, command.ID)
			if err == nil && d.Warning != "" {
				fmt.Fprintln(os.Stderr, "warning:", d.Warning)
			}
			return d, err
		},
		func(page *show.Page, d operator.Decision) { describeDecision(page, d, "is released") })
}

func describeDecision(page *show.Page, d operator.Decision, verdict string) {
	page.Line(show.Good("Part %d of %d of the reply to %s %s.", d.Number, len(d.Reply.Parts), d.EventID, verdict))
	switch {
	case d.Reply.State == reply.Sent:
	case !d.Retained:
		page.Line(show.Warn("The event is past retention, so the agent can send nothing more to it."))
	case d.TextFree:
		page.Line(show.Plain("The agent may reply again, with any text."))
	default:
		page.Line(show.Plain("The agent's identical call sends the rest."))
	}
}
