package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/wake"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	progressAfter = 3 * time.Second
	progressPace  = 2 * time.Second  // the least between two updates
	progressBeat  = 10 * time.Second // the most; each keeps typing on for a minute

	// With these, a progress message stays within one Discord message.
	shownSteps, stepLength, toolLength, textLength = 8, 90, 200, 700

	askingLine = "It waits for your permission, in your DM."
)

var toolKinds = map[string]string{
	"read": "Reading", "edit": "Editing", "delete": "Deleting", "move": "Moving files", "search": "Searching",
	"execute": "Running a command", "think": "Thinking", "fetch": "Fetching",
}

// Show implements Watcher.
func (t *turn) Show(activity Activity) {
	t.activity.Store(&activity)
	t.shown.Fire()
}

// showProgress keeps the progress message, and with it typing, up to date. The next update mends one that is lost.
func (t *turn) showProgress() {
	for pause := progressAfter; clock.Sleep(t.ctx, t.Clock, pause) == nil; pause = 0 {
		changed := t.shown.Next()
		ctx, cancel := clock.WithTimeout(t.ctx, t.Clock, progressBeat)
		_, err := t.Tools.Say(ctx, tool.SayRequest{Kind: tool.Progress, EventID: t.lead.eventID, Content: t.progress()})
		cancel()
		if errors.Is(err, tool.ScopeRejected) {
			t.doWithout("progress messages", err)
		}
		if refused(err) || clock.Sleep(t.ctx, t.Clock, progressPace) != nil {
			return
		}
		wake.Await(t.ctx, t.Clock, progressBeat-progressPace, changed)
		if t.ctx.Err() != nil {
			return
		}
	}
}

func (t *turn) progress() string {
	t.mu.Lock()
	asking := len(t.work.Asks) > 0
	t.mu.Unlock()
	activity := cmp.Or(t.activity.Load(), &Activity{})

	lines := []string{fmt.Sprintf("⏳ Working for %s.", spell(t.Clock.Now().Sub(t.began)))}
	if asking {
		lines[0] += " " + askingLine
	}
	if t.inDM {
		lines = append(lines, planLines(activity.Plan)...)
	}
	switch {
	case t.inDM && !blank(activity.Tool):
		lines = append(lines, "🔧 "+code(oneLine(activity.Tool, toolLength)))
	case activity.Tool != "" || activity.Kind != "": // in a guild others read along
		lines = append(lines, "🔧 "+cmp.Or(toolKinds[activity.Kind], "Using a tool"))
	}
	if text := []rune(strings.TrimSpace(plainText(activity.Text))); t.inDM && len(text) > textLength {
		lines = append(lines, "", "…"+string(text[len(text)-textLength:]))
	} else if t.inDM && len(text) > 0 {
		lines = append(lines, "", string(text))
	}
	return strings.Join(lines, "\n")
}

// planLines shows the steps around the first one that is not done.
func planLines(plan []Step) (lines []string) {
	from := max(0, len(plan)-shownSteps)
	if open := slices.IndexFunc(plan, func(s Step) bool { return !s.Done }); open >= 0 {
		from = min(from, max(0, open-2))
	}
	for _, step := range plan[from:min(len(plan), from+shownSteps)] {
		sign := "▫️"
		if step.Done {
			sign = "✅"
		} else if step.Active {
			sign = "▶️"
		}
		lines = append(lines, sign+" "+oneLine(step.Title, stepLength))
	}
	return lines
}
