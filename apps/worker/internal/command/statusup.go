//go:build unix

package command

import (
	"cmp"
	"fmt"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/operator"
	"github.com/earshot-mcp/earshot/apps/worker/internal/show"
)

// upRows are those of "earshot up" and of the agent. An installation without either has none.
func upRows(s operator.Status) (rows [][]show.Cell) {
	row := func(label string, cell show.Cell) { rows = append(rows, []show.Cell{show.Plain("%s", label), cell}) }
	switch up := s.Up; {
	case up == nil:
	case up.Problem != "":
		row("Up", show.Bad("%s", up.Problem))
	default:
		row("Up", show.Good("started %s, serving %s", show.When(up.Since), cmp.Or(up.URL, "nothing yet")))
		for _, part := range up.Parts {
			row("  "+part.Name, processCell(part))
		}
	}
	if s.Agent != nil {
		row("Agent", agentCell(*s.Agent, s.Up))
	}
	return rows
}

func processCell(p operator.Process) show.Cell {
	history := ""
	if p.LastExit != "" {
		history = fmt.Sprintf(" (restarts: %d, last exit: %s)", p.Restarts, p.LastExit)
	}
	switch {
	case p.PID == 0 && p.LastExit == "":
		return show.Warn("waits for the other parts")
	case p.PID == 0:
		return show.Bad("not running%s; the log of `earshot up` says why", history)
	case !p.Ready:
		return show.Warn("running, but not ready%s", history)
	}
	return show.Good("ready%s", history)
}

func agentCell(a operator.Agent, up *operator.Up) show.Cell {
	switch _, hasRunner := up.Runner(); {
	case a.Problem != "":
		return show.Bad("%s; run `%s doctor`", a.Problem, program.Name())
	case up == nil:
		return show.Bad("set, but nothing runs it; run `earshot up`, or `earshot service install` to keep it running")
	case !hasRunner && len(up.Parts) > 0:
		return show.Bad("set, but `earshot up` was started without it; restart that")
	case !a.Running:
		return show.Warn("%s, in %s; it answers once the runner is ready", a.Kind, a.Dir)
	}
	return show.Good("%s, in %s", a.Kind, a.Dir)
}
