// Package show writes the output of commands, for a person or as JSON.
package show

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/term"
)

// Flags is embedded in each command that prints a result.
type Flags struct {
	JSON bool `name:"json" help:"Print JSON."`
}

// Print writes the value as JSON, or lets describe write it for a person.
func Print[V any](flags Flags, value V, describe func(*Page)) error {
	if flags.JSON {
		return printJSON(value)
	}
	page := &Page{colour: term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
	describe(page)
	_, err := os.Stdout.Write(page.text.Bytes())
	return err
}

// printJSON writes one line, and escapes what JSON allows in a string but a terminal would obey.
func printJSON[V any](value V) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	var line []byte
	for _, r := range string(text) {
		if !harmful(r) {
			line = utf8.AppendRune(line, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	_, err = os.Stdout.Write(append(line, '\n'))
	return err
}

func harmful(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// Safe returns text on one line, with each control character spelled out.
func Safe(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if harmful(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Cell is text with a tone.
type Cell struct{ text, tone string }

// Plain has no tone.
func Plain(format string, args ...any) Cell { return Cell{text: fmt.Sprintf(format, args...)} }

// Good says that all is well.
func Good(format string, args ...any) Cell { return Cell{fmt.Sprintf(format, args...), "32"} }

// Warn asks for attention.
func Warn(format string, args ...any) Cell { return Cell{fmt.Sprintf(format, args...), "33"} }

// Bad says that something has failed.
func Bad(format string, args ...any) Cell { return Cell{fmt.Sprintf(format, args...), "31"} }

// Page collects output. All text passes [Safe], and has colour on a terminal only.
type Page struct {
	text   bytes.Buffer
	colour bool
}

// Line writes cells with a space between them.
func (p *Page) Line(cells ...Cell) { p.row(cells, make([]int, len(cells)), 1) }

// Title begins a section.
func (p *Page) Title(text string) {
	if p.text.Len() > 0 {
		p.Line()
	}
	p.Line(Cell{text, "1"})
}

// Table writes rows in columns, under a header if there is one.
func (p *Page) Table(header []string, rows [][]Cell) {
	if len(header) > 0 {
		head := make([]Cell, len(header))
		for i, name := range header {
			head[i] = Cell{name, "2"}
		}
		rows = append([][]Cell{head}, rows...)
	}
	var widths []int
	for _, row := range rows {
		widths = append(widths, make([]int, max(0, len(row)-len(widths)))...)
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(Safe(cell.text)))
		}
	}
	for _, row := range rows {
		p.row(row, widths, 2)
	}
}

func (p *Page) row(cells []Cell, widths []int, gap int) {
	pad := 0
	for i, cell := range cells {
		text := Safe(cell.text)
		if text != "" {
			p.text.WriteString(strings.Repeat(" ", pad))
			pad = 0
		}
		pad += max(0, widths[i]-utf8.RuneCountInString(text)) + gap
		if p.colour && cell.tone != "" {
			text = "\x1b[" + cell.tone + "m" + text + "\x1b[0m"
		}
		p.text.WriteString(text)
	}
	p.text.WriteByte('\n')
}

// When returns a time as its distance from now, such as "3m ago" or "in 23h".
func When(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	d := time.Since(t)
	amount := fmt.Sprintf("%ds", d.Abs()/time.Second)
	switch span := d.Abs(); {
	case span >= 48*time.Hour:
		amount = fmt.Sprintf("%dd", span/(24*time.Hour))
	case span >= 2*time.Hour:
		amount = fmt.Sprintf("%dh", span/time.Hour)
	case span >= 2*time.Minute:
		amount = fmt.Sprintf("%dm", span/time.Minute)
	}
	if d < 0 {
		return "in " + amount
	}
	return amount + " ago"
}
