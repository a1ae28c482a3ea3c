package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// report prints Markdown, as docs/performance.md holds it.
type report struct {
	out     io.Writer
	tables  []*table
	targets []target
}

func (r *report) show(t *table) {
	r.tables = append(r.tables, t)
	r.head(append([]string{t.title}, t.columns...)...)
	for _, row := range t.rows {
		cells := []string{row}
		for _, column := range t.columns {
			cells = append(cells, t.cell(row, column).String())
		}
		r.row(cells...)
	}
}

func (r *report) expect(what string, value float64, relation relation, bound float64) {
	r.targets = append(r.targets, target{what, value, bound, relation})
}

func (r *report) conclude(accounts map[string]*tally) {
	counted := slices.DeleteFunc(slices.Clone(contestants), func(name string) bool {
		return accounts[name] == nil || accounts[name].received == 0
	})
	if len(counted) > 0 {
		r.head("Accounts", "received", "repeated", "out of order")
	}
	for _, name := range counted {
		t := accounts[name]
		r.row(name, fmt.Sprint(t.received), fmt.Sprint(t.repeated), fmt.Sprint(t.reordered))
	}
	r.head("Measure", "Found", "Target", "")
	for _, t := range r.targets {
		verdict := "**missed**"
		if t.met() {
			verdict = "met"
		}
		r.row(t.what, rounded(t.value), fmt.Sprint(t.relation, " ", t.bound), verdict)
	}
}

func (r *report) head(cells ...string) {
	_, _ = fmt.Fprintln(r.out)
	r.row(cells...)
	_, _ = fmt.Fprintln(r.out, strings.Repeat("|---", len(cells))+"|")
}

func (r *report) row(cells ...string) {
	_, _ = fmt.Fprintln(r.out, "|", strings.Join(cells, " | "), "|")
}
