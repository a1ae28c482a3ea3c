//go:build unix

package command

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/operator"
	"github.com/earshot-mcp/earshot/apps/worker/internal/show"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/report"
)

const watchPeriod = 2 * time.Second

type statusCommand struct {
	show.Flags
	Watch bool `help:"Print it again every two seconds, until interrupted."`
}

func (command statusCommand) Run(ctx context.Context, cli *cli) error {
	redraw := command.Watch && !command.JSON && term.IsTerminal(int(os.Stdout.Fd()))
	for round := 0; ; round++ {
		err := operator.Report(ctx, cli.source(), command.Flags, func(o *operator.Installation) (operator.Status, error) {
			status, err := o.Status(ctx)
			if redraw {
				fmt.Print("\x1b[H\x1b[2J")
			} else if round > 0 && !command.JSON {
				fmt.Println()
			}
			return status, err
		}, describeStatus)
		if !command.Watch || program.IsLasting(err) {
			return err
		}
		if err != nil && ctx.Err() == nil { // a store that is away may come back
			fmt.Fprintln(os.Stderr, program.Name()+":", show.Safe(err.Error()))
		}
		if clock.Sleep(ctx, clock.System{}, watchPeriod) != nil {
			return nil //nolint:nilerr // an interrupt is how a watch ends
		}
	}
}

func describeStatus(page *show.Page, s operator.Status) {
	page.Table(nil, slices.Concat(workerRows(s), upRows(s), [][]show.Cell{
		{show.Plain("Last backfill"), show.Plain("%s", show.When(s.LastBackfill))},
		{show.Plain("Store"), show.Plain("%s", s.Store)},
		{show.Plain("Capacity"), capacityCell(s)},
	}))

	page.Title("Subscriptions")
	subscriptionsListCommand{}.describe(page, s.Subscriptions)
	for _, w := range s.Workers {
		for _, stream := range w.Streams {
			page.Line(show.Plain("A stream of %s was opened %s.", strings.Join(stream.Names, " and "), show.When(stream.Since)))
		}
	}
	for _, name := range s.Contested {
		page.Line(show.Warn("Two agents may act on one message of %s. Only the first reply is sent.", name))
	}

	page.Title("Delivery")
	describeLosses(page, s)
	page.Title("Replies")
	reviewListCommand{}.describe(page, s.Review)
	if s.Failed.Count > 0 {
		page.Line(show.Bad("Refused by Discord: %s.", counted(s.Failed)), show.Plain("Mend the cause; `%s review release ID` then allows another try.", program.Name()))
		for _, f := range s.Failed.Last {
			page.Line(show.Plain("  %s  %s", f.EventID, f.Reason))
		}
	}
	page.Title("Refusals")
	describeRefusals(page, s)
}

func workerRows(s operator.Status) (rows [][]show.Cell) {
	row := func(label string, cell show.Cell) { rows = append(rows, []show.Cell{show.Plain("%s", label), cell}) }
	if !s.Running {
		row("Worker", stoppedCell(s.Workers))
		row("Gateway", show.Bad("down"))
		return rows
	}
	for _, w := range s.Workers {
		row("Worker", show.Good("running on %s, started %s, version %s", w.Host, show.When(w.Started), w.Version))
		row("Features", show.Plain("%s", cmp.Or(strings.Join(w.Features.Names(), ", "), "none")))
		if t := w.Trouble; t.Condition != "" {
			row("Trouble", show.Bad("the store is %s, noticed %s (%s); %s", t.Condition, show.When(t.Since), t.Cause,
				cmp.Or(t.Condition.Fix(), "run `"+program.Name()+" doctor`")))
		}
		switch g := w.Gateway; {
		case g.State == report.Up:
			row("Gateway", show.Good("up, connected %s", show.When(g.Since)))
		case g.State == report.Standby:
			row("Gateway", show.Plain("standby: another worker listens"))
		case g.LastLoss == "":
			row("Gateway", show.Bad("down while the worker starts or stops; if that lasts, run `%s doctor`", program.Name()))
		default:
			row("Gateway", show.Bad("down, lost %s: %s", show.When(g.LostAt), g.LastLoss))
		}
	}
	return rows
}

func stoppedCell(last []report.Worker) show.Cell {
	switch {
	case len(last) == 0:
		return show.Bad("stopped")
	case last[0].Stopped.IsZero():
		return show.Bad("stopped without a word: it was killed or could not reach its store, or the store is a restored backup")
	case last[0].Cause != "":
		return show.Bad("stopped %s: %s", show.When(last[0].Stopped), last[0].Cause)
	}
	return show.Bad("stopped %s", show.When(last[0].Stopped))
}

func capacityCell(s operator.Status) show.Cell {
	const fix = "raise MCP_EVENTS_MAX_RECORDS or lower MCP_EVENTS_RETENTION_DAYS"
	switch used := fmt.Sprintf("%d of %d events", s.Events, s.Capacity); {
	case s.Events >= s.Capacity:
		return show.Bad("%s: full; %s", used, fix)
	case s.NearlyFull:
		return show.Warn("%s: the worker stops when it is full; %s", used, fix)
	default:
		return show.Plain("%s", used)
	}
}

func counted[T any](t operator.Tally[T]) string {
	if t.More {
		return fmt.Sprint(t.Count, " or more")
	}
	return fmt.Sprint(t.Count)
}

func describeLosses(page *show.Page, s operator.Status) {
	switch {
	case s.GivenUp.Count+s.Undelivered.Count+s.Gaps > 0:
	case s.Undelivered.More:
		page.Line(show.Good("Nothing was given up, and none of the latest events was left undelivered."))
	default:
		page.Line(show.Good("Nothing was given up or left undelivered."))
	}
	if given := s.GivenUp; given.Count > 0 {
		page.Line(show.Bad("Given up: %s.", counted(given)), show.Plain("Mend the receiver, then run `%s subscriptions rewind ID --to EVENT`.", program.Name()))
		var rows [][]show.Cell
		for _, g := range given.Last {
			reason := show.Plain("%s", g.Reason)
			if g.Status != 0 {
				reason = show.Plain("HTTP %d", g.Status)
			}
			rows = append(rows, []show.Cell{show.Plain("  %s", g.EventID), show.Plain("%s", shortID(g.Subscription)), reason, show.Plain("%s", show.When(g.Time))})
		}
		page.Table(nil, rows)
	}
	if s.Undelivered.Count > 0 {
		page.Line(show.Warn("Never delivered: %s.", counted(s.Undelivered)),
			show.Plain("No webhook, stream, poll or channel is known to have had them, and nobody answered."))
		for _, id := range s.Undelivered.Last {
			page.Line(show.Plain("  %s", id))
		}
	}
	if n := s.Unanswered.Count; n > 0 {
		page.Line(show.Plain("Handed over and not answered: %d of the last %d. If an answer is due, look at the agent.", n, s.Recent))
		for _, h := range s.Unanswered.Last {
			page.Line(show.Plain("  %s  %s had it", h.EventID, takers(h.TakenBy)))
		}
	}
	if s.Gaps > 0 {
		page.Line(show.Bad("Gaps: %d.", s.Gaps), show.Plain("Backfill could not recover some history; `%s events list` shows when.", program.Name()))
	}
}

func describeRefusals(page *show.Page, s operator.Status) {
	if len(s.Refusals) == 0 {
		page.Line(show.Plain("No message was refused since the worker started."))
		return
	}
	var rows [][]show.Cell
	for _, reason := range slices.Sorted(maps.Keys(s.Refusals)) {
		rows = append(rows, []show.Cell{show.Plain("%s", reason), show.Plain("%d", s.Refusals[reason]), show.Plain("%s", s.Hints[reason])})
	}
	page.Table([]string{"REASON", "COUNT", "HINT"}, rows)
}
