package markdown

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Split cuts text into parts of at most limit code points, each of which reads well by itself. Markup that a cut
// falls into is closed, and opened again in the next part. Text that fits is left as it is.
func Split(text string, limit int) []string {
	if utf8.RuneCountInString(text) <= limit {
		return []string{text}
	}
	s := survey(text, limit)
	var parts []string
	for at := 0; at < len(text); {
		opening, start := s.reopen(at)
		end, found := s.bestCut(start, utf8.RuneCountInString(opening))
		part := opening + s.closed(start, end)
		if !found { // the markers alone fill a part, so the text goes without them
			start, end = at, at
			for n := 0; n < max(limit, 1) && end < len(text); n++ {
				_, size := utf8.DecodeRuneInString(text[end:])
				end += size
			}
			part = text[start:end]
		}
		// Discord refuses a blank message, and would trim the white space anyway.
		if strings.TrimSpace(text[at:end]) != "" {
			parts = append(parts, part)
		}
		at = end
	}
	if parts == nil {
		return []string{""}
	}
	return parts
}

// reopen returns the markers that a part must begin with, and where its text then goes on.
func (s *surveyed) reopen(at int) (opening string, start int) {
	p := s.places[at]
	if p.in == nil && at == p.line.start && at <= s.allQuoted {
		return "", at
	}
	if !p.in.isCode() {
		at = s.skipSpace(at)
		p = s.places[at]
	}
	if at > s.allQuoted && s.allQuoted < p.line.start {
		opening = ">>> "
	}
	if p.in != nil && p.in.kind == codeBlock {
		return opening + p.line.quote + p.in.opening + p.line.margin(), max(at, p.line.body)
	}
	if at <= p.line.body { // a line's own markers count only at its start
		opening, at = opening+s.text[p.line.start:p.line.body], p.line.body
	} else {
		opening += p.line.quote + p.line.size
	}
	if p.in != nil {
		opening += p.in.opening
	}
	return opening, at
}

// closed returns the text from start to end, and the markers that close what is open there.
func (s *surveyed) closed(start, end int) string {
	body := s.text[start:end]
	if in := s.places[end].in; in != nil && !in.isCode() {
		body = strings.TrimRightFunc(body, unicode.IsSpace) // italics do not end after a space
	}
	return body + s.closing(end)
}

func (s *surveyed) closing(at int) string {
	switch p := s.places[at]; {
	case p.in == nil:
		return ""
	case p.in.kind != codeBlock:
		return p.in.closing
	case at == p.line.start:
		return p.line.margin() + p.in.closing
	default:
		return "\n" + p.line.margin() + p.in.closing
	}
}

// merit is how good a cut is. Its fields count in their order.
type merit struct {
	harm     harm
	lateness int
	depth    int // of the spans that must be closed
	boundary boundary
}

func (m merit) atLeast(other merit) bool {
	return cmp.Or(int(other.harm-m.harm), m.lateness-other.lateness, other.depth-m.depth, int(m.boundary-other.boundary)) >= 0
}

// bestCut returns the last of the best places to end a part that already has length code points.
func (s *surveyed) bestCut(start, length int) (end int, found bool) {
	end = start
	var best merit
	for at := start; at < len(s.text) && length < s.limit; {
		_, size := utf8.DecodeRuneInString(s.text[at:])
		at += size
		length++
		p := s.places[at]
		closed := length + utf8.RuneCountInString(s.closing(at))
		if closed > s.limit {
			continue
		}
		if at == len(s.text) {
			return at, true
		}
		m := merit{harm: p.harm, boundary: p.boundary}
		if p.in != nil {
			m.depth = p.in.depth
		}
		// The last quarter is preferred, but half a part is better than half a word.
		switch {
		case closed >= s.limit*3/4 && p.boundary >= wordEnd:
			m.lateness = 2
		case closed >= s.limit/2:
			m.lateness = 1
		}
		if !found || m.atLeast(best) {
			end, best, found = at, m, true
		}
	}
	return end, found
}
