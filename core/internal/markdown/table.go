package markdown

import (
	"regexp"
	"strings"
)

// maxGrowth bounds a drawn table, as a multiple of its source. One wide cell pads every row, and a table that
// is mostly padding reads no better than its source.
const maxGrowth = 6

var (
	rulePattern   = regexp.MustCompile(`^:?-+:?$`)
	marginPattern = regexp.MustCompile(`^[ \t]*(> )?`)
)

// Tabulate redraws each pipe table as aligned columns in a code block, since Discord shows no tables.
// One that is in code already stays.
func Tabulate(text string) string {
	var out strings.Builder
	code := codeFinder{text: text}
	copied := 0
	for at := 0; at < len(text); {
		if at == 0 || text[at-1] == '\n' {
			if t, length := readTable(text[at:]); length > 0 {
				if drawn, ok := t.draw(maxGrowth * length); ok {
					out.WriteString(text[copied:at] + drawn)
					copied = at + length
				}
				at += length
				continue
			}
		}
		switch {
		case isEscape(text[at:]):
			at += 2
		case text[at] == '`':
			span, _ := code.at(at)
			at = span.end
		default:
			at++
		}
	}
	return out.String() + text[copied:]
}

type table struct {
	quote string     // "> " if the table is in a quote
	rules []string   // the cells under the header, whose colons align the columns
	rows  [][]string // the header first
}

// readTable returns the table that text begins with, and its bytes up to the last line's end. Zero means none.
func readTable(text string) (t table, length int) {
	at := 0
	for source := range strings.Lines(text) {
		margin := marginPattern.FindStringSubmatch(head(source))
		row := strings.TrimSpace(source[len(margin[0]):])
		if at == 0 {
			t.quote = margin[1]
		}
		if margin[1] != t.quote || !strings.Contains(row, "|") || strings.HasPrefix(row, fence) {
			break
		}
		cells := cellsOf(row, true)
		if len(cells) < len(t.rules) { // stray backticks in two cells are no code
			cells = cellsOf(row, false)
		}
		if at > 0 && t.rules == nil {
			if !isRule(cells) || len(cells) != len(t.rows[0]) {
				break
			}
			t.rules = cells
		} else if at > 0 && (leadPattern.FindString(head(row)) != "" && len(cells) != len(t.rules) || hasSpoiler(row, cells, t.rules)) {
			break
		} else {
			t.rows = append(t.rows, cells)
		}
		if t.rules != nil {
			length = at + len(strings.TrimRight(source, "\r\n"))
		}
		at += len(source)
	}
	return t, length
}

// hasSpoiler tells a spoiler, which code would give away, from empty cells.
func hasSpoiler(row string, cells, rules []string) bool {
	return strings.Count(row, "||") >= 2 && (len(cells) > len(rules) || strings.HasPrefix(row, "||") && strings.HasSuffix(row, "||"))
}

func isRule(cells []string) bool {
	for _, cell := range cells {
		if !rulePattern.MatchString(cell) {
			return false
		}
	}
	return len(cells) > 0
}

// cellsOf cuts a row at its pipes, but not at escaped ones, nor with keepCode at those in code.
func cellsOf(row string, keepCode bool) (cells []string) {
	row = strings.TrimPrefix(row, "|")
	code := codeFinder{text: row}
	start := 0
	for at := 0; at < len(row); {
		switch {
		case isEscape(row[at:]):
			at += 2
		case row[at] == '`' && keepCode:
			span, _ := code.at(at)
			at = span.end
		case row[at] == '|':
			cells = append(cells, strings.TrimSpace(row[start:at]))
			at++
			start = at
		default:
			at++
		}
	}
	if start < len(row) {
		cells = append(cells, strings.TrimSpace(row[start:]))
	}
	return cells
}

// plain returns a cell without the markers that a code block would show. Those of struck text carry meaning, and stay.
func plain(cell string) string {
	cell = " ." + cell // so that its start is not taken for that of a line
	m := parse(cell)
	hidden := make([]bool, len(cell))
	hide := func(start, end int) {
		for at := start; at < end; at++ {
			hidden[at] = true
		}
	}
	hide(0, len(" ."))
	for _, at := range m.escapes {
		hide(at, at+1)
	}
	for _, span := range m.spans {
		if span.kind != link && cell[span.start] != '~' && !isLiteral(cell, span) {
			hide(span.start, span.body.start)
			hide(span.body.end, span.end)
		}
	}
	var shown []byte
	for at := range len(cell) {
		if !hidden[at] && !strings.HasPrefix(cell[at:], `\|`) { // a table escapes its pipes even in code
			shown = append(shown, cell[at])
		}
	}
	// A space of no width keeps backticks from ending the block.
	text := strings.ReplaceAll(strings.TrimSpace(string(shown)), "\t", " ")
	return strings.ReplaceAll(text, "``", "`\u200b`\u200b")
}

// isLiteral reports whether what reads as emphasis is likely part of a name or a formula, as in __init__, 2*3*4
// or *.go,*.ts. Without its markers it would say something else.
func isLiteral(cell string, s span) bool {
	joins := func(at int) bool { return at < len(cell) && (isWord(rune(cell[at])) || cell[at] == '/') }
	return s.kind == emphasis && (strings.HasPrefix(cell[s.start:], "__") || joins(s.start-1) && joins(s.end) ||
		strings.HasPrefix(cell[s.end:], ".") && joins(s.end+1))
}

// draw gives up once it has written more than limit bytes.
func (t table) draw(limit int) (drawn string, ok bool) {
	widths := make([]int, len(t.rules))
	for _, row := range t.rows {
		for i := range row {
			if row[i] = plain(row[i]); i < len(widths) {
				widths[i] = max(widths[i], width(row[i]))
			}
		}
	}
	dashes := make([]string, len(widths))
	for i, w := range widths {
		dashes[i] = strings.Repeat("-", w)
	}
	lines := []string{fence}
	for n, row := range t.rows {
		for i := range min(len(row), len(widths)) { // cells beyond the header's are kept, unaligned
			row[i] = pad(row[i], widths[i], t.rules[i], i == len(row)-1)
		}
		line := strings.TrimRight(strings.Join(row, " | "), " ")
		if limit -= len(line); limit < 0 {
			return "", false
		}
		if lines = append(lines, line); n == 0 {
			lines = append(lines, strings.Join(dashes, "-+-"))
		}
	}
	return t.quote + strings.Join(append(lines, fence), "\n"+t.quote), true
}

func pad(cell string, columns int, rule string, last bool) string {
	spare, left := columns-width(cell), 0
	if strings.HasSuffix(rule, ":") {
		if left = spare; strings.HasPrefix(rule, ":") {
			left = spare / 2
		}
	}
	if last {
		spare = left
	}
	return strings.Repeat(" ", left) + cell + strings.Repeat(" ", spare-left)
}
