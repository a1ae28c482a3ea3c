//go:build unix

package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/operator"
	"github.com/earshot-mcp/earshot/apps/worker/internal/show"
	"github.com/earshot-mcp/earshot/core/reply"
)

func reviewAdvice() show.Cell {
	return show.Plain("Look in Discord. If the part is there, run `%s review sent ID`; if not, `%[1]s review release ID`. "+
		"Add --key=KEY if it has a key.", program.Name())
}

type reviewCommand struct {
	List    reviewListCommand    `cmd:"" help:"List the replies, posts, asks and notifications that may or may not be in Discord."`
	Sent    reviewSentCommand    `cmd:"" help:"Record that you saw it in Discord."`
	Release reviewReleaseCommand `cmd:"" help:"Record that it is not in Discord, and allow another try."`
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
	header := []string{"ID", "WHAT", "PART", "STATE", "BEGUN", "QUESTION", "REASON"}
	if command.Text {
		header = append(header, "TEXT")
	}
	var rows [][]show.Cell
	for _, d := range unsettled {
		rows = append(rows, []show.Cell{
			show.Plain("%s", cmp.Or(d.EventID, "(no event)")), show.Plain("%s", d.Name()),
			show.Plain("%d of %d", d.Number, d.Parts), partCell(d.State),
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

// reviewed names an entry of the ledger.
type reviewed struct {
	ID  string `arg:"" optional:"" help:"The eventId, or the id of the Discord message that was answered. Leave it out if there is no event."`
	Key string `help:"The key of a post, ask or notification. Without one, the reply is meant."`
}

// Validate makes it a mistake of usage to name nothing.
func (r reviewed) Validate() error {
	if r.ID == "" && r.Key == "" {
		return errors.New(`expected "<id>", or --key for what answers no event`)
	}
	return nil
}

type reviewSentCommand struct {
	show.Flags
	reviewed
}

func (reviewSentCommand) Help() string {
	return "The part in doubt counts as sent, for good. If there are later parts, the agent's identical call sends them."
}

func (command reviewSentCommand) Run(ctx context.Context, cli *cli) error {
	return operator.Report(ctx, cli.source(), command.Flags,
		func(o *operator.Installation) (operator.Decision, error) {
			return o.Confirm(ctx, command.ID, command.Key)
		},
		func(page *show.Page, d operator.Decision) { describeDecision(page, d, "counts as sent") })
}

type reviewReleaseCommand struct {
	show.Flags
	reviewed
}

func (reviewReleaseCommand) Help() string {
	return "It resets a part that is uncertain, stuck or failed, and sends nothing: the agent must call again. Parts that were sent stay; " +
		"if there are none, the agent may use another text. Should history show a reply after all, it is not sent twice. " +
		"If you deleted the message yourself, wait ten minutes: Discord takes a prompt repeat for the message that it already made."
}

func (command reviewReleaseCommand) Run(ctx context.Context, cli *cli) error {
	return operator.Report(ctx, cli.source(), command.Flags,
		func(o *operator.Installation) (operator.Decision, error) {
			d, err := o.Release(ctx, command.ID, command.Key)
			if err == nil && d.Warning != "" {
				fmt.Fprintln(os.Stderr, "warning:", d.Warning)
			}
			return d, err
		},
		func(page *show.Page, d operator.Decision) { describeDecision(page, d, "is released") })
}

func describeDecision(page *show.Page, d operator.Decision, verdict string) {
	page.Line(show.Good("Part %d of %d of %s %s.", d.Number, len(d.Reply.Parts), d.Phrase(), verdict))
	switch {
	case d.Reply.State == reply.Sent:
	case !d.Retained:
		page.Line(show.Warn("The event is past retention, so the agent can send nothing more to it."))
	case d.TextFree && d.Key != "":
		page.Line(show.Plain("The agent may use that key again, with any text."))
	case d.TextFree:
		page.Line(show.Plain("The agent may reply again, with any text."))
	default:
		page.Line(show.Plain("The agent's identical call sends the rest."))
	}
}
