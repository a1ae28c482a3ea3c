//go:build unix

// Package doctor examines an installation without changing it.
package doctor

import (
	"context"
	"fmt"

	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/show"
)

type level string

const (
	ok      level = "ok"
	note    level = "note"    // worth knowing, and possibly meant
	failure level = "failure" // Earshot cannot work, or a secret is exposed
)

// Finding is the result of one check. All but the good ones have a fix.
type Finding struct {
	Check  string `json:"check"`
	Level  level  `json:"level"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Report is all findings, in the order of the checks.
type Report struct {
	Failures int       `json:"failures"`
	Findings []Finding `json:"findings"`

	accessSecret    string // the server's, if its settings can be read
	keyWithoutOAuth string // grant.KeyOf the server's access secret, if its settings turn OAuth off
}

// Examine runs every check whose ground an earlier one has not taken away. An empty path is the default one.
func Examine(ctx context.Context, source config.Source, serverFile string) *Report {
	r := new(Report)
	c, valid := r.settings(source, serverFile)
	if !valid {
		return r
	}
	if r.stateDir(c.StateDir) {
		r.store(ctx, c)
		r.socket(ctx, c)
		r.upAndAgent(ctx, source, c)
	}
	r.discord(ctx, c)
	return r
}

// Describe writes the report for a person.
func (r *Report) Describe(page *show.Page) {
	tones := map[level]func(string, ...any) show.Cell{ok: show.Good, note: show.Warn, failure: show.Bad}
	var rows [][]show.Cell
	for _, f := range r.Findings {
		rows = append(rows, []show.Cell{tones[f.Level]("%s", f.Level), show.Plain("%s", f.Check), show.Plain("%s", f.Detail)})
		if f.Fix != "" {
			rows = append(rows, []show.Cell{{}, {}, show.Plain("fix: %s", f.Fix)})
		}
	}
	page.Table(nil, rows)
}

// check adds findings under one name.
type check struct {
	report *Report
	name   string
}

func (r *Report) check(name string) check { return check{r, name} }

func (c check) pass(format string, args ...any) { c.add(ok, fmt.Sprintf(format, args...), "") }
func (c check) note(detail, fix string)         { c.add(note, detail, fix) }

func (c check) fail(detail, fix string) {
	c.report.Failures++
	c.add(failure, detail, fix)
}

func (c check) add(l level, detail, fix string) {
	c.report.Findings = append(c.report.Findings, Finding{Check: c.name, Level: l, Detail: detail, Fix: fix})
}
