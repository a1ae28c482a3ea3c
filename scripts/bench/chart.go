package main

import (
	"fmt"
	"html"
	"os"
	"slices"
	"strings"
)

const (
	panelWidth = 270
	labelWidth = 130
	barWidth   = 200
	rowHeight  = 26
)

// writeChart draws the medians of the race and of the idle measure as bars, with their ranges.
func writeChart(path string, tables []*table) error {
	panels := []struct{ table, column, heading string }{
		{"Speed", rate, "Burst, events/s (more is better)"},
		{"Speed", p50, "p50 at 50 events/s, ms"},
		{"Idle", memory, "Idle memory, MiB"},
	}
	var svg strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13">`,
		labelWidth+len(panels)*panelWidth, (len(contestants)+2)*rowHeight)
	draw(`<rect width="100%%" height="100%%" fill="white"/>`)
	for row, name := range contestants {
		draw(`<text x="%d" y="%d" text-anchor="end">%s</text>`, labelWidth-8, (row+2)*rowHeight, html.EscapeString(name))
	}
	for i, panel := range panels {
		t := tables[slices.IndexFunc(tables, func(t *table) bool { return t.title == panel.table })]
		left, most := float64(labelWidth+i*panelWidth), 0.0
		for _, name := range t.rows {
			most = max(most, slices.Max(t.cell(name, panel.column)))
		}
		draw(`<text x="%.0f" y="%d" font-weight="bold">%s</text>`, left, rowHeight-4, panel.heading)
		for _, name := range t.rows {
			s, y, colour := t.cell(name, panel.column), (slices.Index(contestants, name)+2)*rowHeight, "#b4b9c2"
			if name == onSQLite || name == onPostgres {
				colour = "#4f86e8"
			}
			x := func(value float64) float64 { return left + barWidth*value/most }
			draw(`<rect x="%.0f" y="%d" width="%.0f" height="18" fill="%s"/>`, left, y-14, x(s.median())-left, colour)
			draw(`<path d="M%.0f %dH%.0f" stroke="black"/>`, x(slices.Min(s)), y-5, x(slices.Max(s)))
			draw(`<text x="%.0f" y="%d">%s</text>`, x(slices.Max(s))+6, y, rounded(s.median()))
		}
	}
	draw(`</svg>`)
	return os.WriteFile(path, []byte(svg.String()), 0o644)
}
