//go:build unix

package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/operator"
	"github.com/earshot-mcp/earshot/apps/worker/internal/show"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/subscription"
	"github.com/earshot-mcp/earshot/core/tool"
)

const maxListedEvents = 1000

type eventsCommand struct {
	List eventsListCommand `cmd:"" help:"List the latest events, and what became of each."`
	Show eventsShowCommand `cmd:"" help:"Tell what became of one message: recorded, delivered, answered."`
}

type eventsListCommand struct {
	show.Flags
	Limit int  `default:"20" help:"How many to list, up to 1000."`
	Text  bool `help:"Show message text, and the names of files."`
}

func (command eventsListCommand) Run(ctx context.Context, cli *cli) error {
	if command.Limit < 1 || command.Limit > maxListedEvents {
		return fmt.Errorf("--limit must be from 1 to %d", maxListedEvents)
	}
	return operator.Report(ctx, cli.source(), command.Flags,
		func(o *operator.Installation) ([]operator.Event, error) {
			return o.Events(ctx, command.Limit, command.Text)
		},
		command.describe)
}

func (command eventsListCommand) describe(page *show.Page, events []operator.Event) {
	if len(events) == 0 {
		page.Line(show.Plain("No events are recorded. `%s status` counts the messages that were refused.", program.Name()))
		return
	}
	header := []string{"EVENT", "RECORDED", "AUTHOR", "DELIVERY", "REPLY"}
	if command.Text {
		header = append(header, "TEXT")
	}
	var rows [][]show.Cell
	for _, e := range events {
		when := show.Plain("%s", show.When(e.Recorded))
		if e.Gap {
			rows = append(rows, []show.Cell{show.Warn("gap in %s", e.Name), when})
			continue
		}
		answer := show.Plain("none")
		if e.Reply != nil {
			answer = partCell(e.Reply.State)
		}
		rows = append(rows, []show.Cell{show.Plain("%s", e.ID), when, show.Plain("%s", e.Author), deliveryCell(e), answer, contentCell(e)})
	}
	page.Table(header, rows)
}

// deliveryCell names the webhooks' outcomes, and the readers that no subscription accounts for.
func deliveryCell(e operator.Event) show.Cell {
	switch {
	case len(e.Deliveries) == 0 && e.Taken:
		return show.Good("%s had it", takers(e.TakenBy))
	case len(e.Feeds()) > 0:
		return outcomesCell(e.Deliveries, takers(e.Feeds())+" had it")
	}
	return outcomesCell(e.Deliveries)
}

// takers names the ways by which agents got an event. The trail forgets those before it forgets the fact.
func takers(ways []feed.Way) string {
	names := make([]string, len(ways))
	for i, way := range ways {
		names[i] = "a " + string(way)
	}
	return cmp.Or(strings.Join(names, " and "), "an agent")
}

// outcomesCell names each outcome once after the given words, in the tone of the worst.
func outcomesCell(deliveries []operator.Delivery, words ...string) show.Cell {
	tone := show.Plain
	for _, o := range outcomes {
		if slices.ContainsFunc(deliveries, func(d operator.Delivery) bool { return d.Outcome == o.Outcome }) {
			words, tone = append(words, o.words), o.tone
		}
	}
	if len(words) == 0 {
		return show.Plain("no subscription")
	}
	return tone("%s", strings.Join(words, ", "))
}

// outcomes is ordered from the harmless to the worst.
var outcomes = []struct {
	subscription.Outcome
	words string
	tone  func(string, ...any) show.Cell
}{
	{subscription.BeforeStart, "before its start", show.Plain},
	{subscription.EndedFirst, "ended first", show.Plain},
	{subscription.Delivered, "delivered", show.Good},
	{subscription.Unauthorized, "not authorized today", show.Warn},
	{subscription.Skipped, "skipped", show.Warn},
	{subscription.Pending, "pending", show.Warn},
	{subscription.GivenUp, "given up", show.Bad},
}

type eventsShowCommand struct {
	show.Flags
	ID   string `arg:"" help:"An eventId, or the id of a Discord message."`
	Text bool   `help:"Show the text of the message and of what was said to it, and the names of files."`
}

func (eventsShowCommand) Help() string {
	return "Delivered means that a webhook was acknowledged, not that the agent acted. " +
		"A poll, stream or channel acknowledges nothing: it had an event once the worker handed that over."
}

func (command eventsShowCommand) Run(ctx context.Context, cli *cli) error {
	return operator.Report(ctx, cli.source(), command.Flags,
		func(o *operator.Installation) (operator.Event, error) { return o.Event(ctx, command.ID, command.Text) },
		func(page *show.Page, e operator.Event) {
			describeMessage(page, e)
			describeDeliveries(page, e)
			describeAnswer(page, e)
		})
}

func describeMessage(page *show.Page, e operator.Event) {
	page.Title(e.ID)
	rows := [][]show.Cell{
		{show.Plain("type"), show.Plain("%s", e.Name)},
		{show.Plain("written"), show.Plain("%s by %s", e.Written.Local().Format(time.RFC3339), e.Author)},
		{show.Plain("recorded"), show.Plain("%s (%s)", e.Recorded.Local().Format(time.RFC3339), show.When(e.Recorded))},
		{show.Plain("link"), show.Plain("%s", e.Link)},
	}
	if e.Trigger != "" {
		rows = append(rows, []show.Cell{show.Plain("trigger"), show.Plain("%s", e.Trigger)})
	}
	if e.Text != "" {
		rows = append(rows, []show.Cell{show.Plain("text"), show.Plain("%s", e.Text)})
	}
	for _, x := range extrasOf(e.Extras) {
		rows = append(rows, []show.Cell{show.Plain("%s", x.kind), show.Plain("%s", x.words)})
	}
	page.Table(nil, rows)
	if !e.Authorized {
		page.Line(show.Warn("Today's settings do not authorize it, so it is served to nobody and its text is not shown."))
	}
}

func describeDeliveries(page *show.Page, e operator.Event) {
	page.Title("Delivery")
	if e.Taken {
		page.Line(show.Good("It was handed over: %s had it.", takers(e.TakenBy)))
	} else {
		page.Line(show.Plain("No agent is known to have had it."))
	}
	if len(e.Deliveries) == 0 && !e.Taken {
		page.Line(show.Plain("There is no subscription to %s.", e.Name))
	}
	var rows [][]show.Cell
	for _, d := range e.Deliveries {
		var note show.Cell
		switch {
		case d.Outcome == subscription.GivenUp:
			reason := string(d.Reason)
			if d.Status != 0 {
				reason += fmt.Sprintf(" (%d)", d.Status)
			}
			note = show.Plain("%s, %s; try again with `"+program.Name()+" subscriptions rewind %s --to %s`", reason, show.When(d.GivenUp), shortID(d.Subscription), e.ID)
		case d.Reason != "":
			note = show.Plain("the receiver is failing: %s", d.Reason)
		}
		rows = append(rows, []show.Cell{show.Plain("%s", shortID(d.Subscription)), show.Plain("%s", d.Host), outcomesCell([]operator.Delivery{d}), note})
	}
	page.Table(nil, rows)
}

func describeAnswer(page *show.Page, e operator.Event) {
	for _, said := range e.Said {
		name := said.Name()
		page.Title(strings.ToUpper(name[:1]) + name[1:])
		describeEntry(page, said.Subject, said.Reply)
		if said.Outcome != "" {
			page.Line(show.Plain("Outcome: %s", said.Outcome), show.Plain("%s", said.Choice))
		}
	}
	page.Title("Reply")
	if e.Reply == nil {
		page.Line(show.Plain("None is on record."))
		return
	}
	describeEntry(page, operator.Subject{EventID: e.ID, Kind: tool.Reply}, *e.Reply)
}

func describeEntry(page *show.Page, subject operator.Subject, entry operator.Reply) {
	var rows [][]show.Cell
	for i, p := range entry.Parts {
		note := p.Reason
		if p.Message != 0 {
			note = strings.TrimSpace(fmt.Sprintf("as message %s  %s", p.Message, p.Reason))
		}
		rows = append(rows, []show.Cell{show.Plain("part %d", i+1), partCell(p.State), show.Plain("%s", note), show.Plain("%s", p.Text)})
	}
	page.Table(nil, rows)
	for _, name := range entry.Files {
		page.Line(show.Plain("with the file %q", name))
	}
	switch {
	case subject.Kind == tool.Progress: // nobody reviews one
	case entry.State == reply.Failed:
		page.Line(show.Plain("Mend the cause, then run `%s`.", subject.ReleaseCommand()))
	case entry.State == reply.Sending, entry.State == reply.Uncertain:
		page.Line(reviewAdvice())
	}
}
