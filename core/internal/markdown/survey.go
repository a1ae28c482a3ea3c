package markdown

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// harm is what a cut does to the text around it.
type harm int8

const (
	harmless     harm = iota
	strands           // it parts a heading from its text
	misleads          // it leaves an empty span, or makes plain text look like markup
	breaksAtom        // such as a URL
	breaksSymbol      // a character or a marker
)

type boundary int8

const (
	characterEnd boundary = iota
	wordEnd
	clauseEnd
	sentenceEnd
	nestedLineEnd // the next line is indented under this one
	lineEnd
	paragraphEnd
)

// place is the gap before a byte.
type place struct {
	in       *nest // nil outside all spans
	line     *line
	harm     harm
	boundary boundary
}

// nest is a span together with those around it.
type nest struct {
	kind             spanKind // of the innermost
	depth            int
	opening, closing string
}

func (n *nest) isCode() bool { return n != nil && (n.kind == inlineCode || n.kind == codeBlock) }

// surveyed is a text, and what a cut at each place in it would mean.
type surveyed struct {
	text      string
	limit     int
	places    []place
	allQuoted int // the start of the line whose ">>> " quotes all the rest, or the text's end
}

func survey(text string, limit int) *surveyed {
	s := &surveyed{text: text, limit: limit, places: make([]place, len(text)+1), allQuoted: len(text)}
	m := parse(text)
	for _, span := range m.spans {
		s.markSpan(span)
	}
	for _, atom := range m.atoms {
		// One that fits no part must break, and then may as well fill this one.
		if utf8.RuneCountInString(text[atom.start:atom.end]) <= limit {
			s.mark(atom.start+1, atom.end-1, breaksAtom)
		}
	}
	for i := range m.lines {
		end := len(text)
		if i+1 < len(m.lines) {
			end = m.lines[i+1].start - 1
		}
		s.markLine(&m.lines[i], end)
	}
	s.markCharacters()
	return s
}

// mark notes a harm at the places from first to last, both included.
func (s *surveyed) mark(first, last int, h harm) {
	for at := first; at <= last; at++ {
		s.places[at].harm = max(s.places[at].harm, h)
	}
}

func (s *surveyed) skipSpace(at int) int {
	return len(s.text) - len(strings.TrimLeftFunc(s.text[at:], unicode.IsSpace))
}

func (s *surveyed) markSpan(span span) {
	n := &nest{kind: span.kind, depth: 1, opening: s.text[span.start:span.body.start], closing: s.text[span.body.end:span.end]}
	last := span.end - 1
	if span.kind == codeBlock {
		if n.closing == "" { // the last part gets the fence that the text lacks
			last = span.end
		}
		n.opening, n.closing = strings.TrimSpace(n.opening)+"\n", fence
	}
	if outer := s.places[span.start].in; outer != nil {
		n.depth, n.opening, n.closing = outer.depth+1, outer.opening+n.opening, n.closing+outer.closing
	}
	for at := span.start + 1; at <= last; at++ {
		s.places[at].in = n
	}
	s.mark(span.start+1, span.body.start-1, breaksSymbol)
	s.mark(span.body.end+1, span.end-1, breaksSymbol)

	const blank = " \t\r\n>" // with the markers of a quote
	body := s.text[span.body.start:span.body.end]
	s.mark(span.body.start, span.body.end-len(strings.TrimLeft(body, blank)), misleads)
	s.mark(span.body.start+len(strings.TrimRight(body, blank)), span.body.end, misleads)
}

func (s *surveyed) markLine(l *line, end int) {
	for at := l.start; at <= end; at++ {
		s.places[at].line = l
	}
	s.mark(l.start+1, l.body, breaksSymbol)
	if l.quote == ">>> " {
		s.allQuoted = min(s.allQuoted, l.start)
	}
	if strings.HasPrefix(l.size, "#") || s.isTitle(l, end) {
		s.mark(l.start+1, s.skipSpace(end), strands)
	}
}

// titlePattern matches what agents write as a heading, though Discord has none such: a short line that is
// all bold, or one of the fourth level and below.
var titlePattern = regexp.MustCompile(`^(?:\*\*[^*]{1,80}\*\*:?|#{4,6} .{1,80})\s*$`)

// isTitle takes only a line that begins a paragraph, so that a run of bold lines can still be cut.
func (s *surveyed) isTitle(l *line, end int) bool {
	before := s.text[:l.start]
	begins := before == "" || strings.HasSuffix(before, "\n\n") || strings.HasSuffix(before, "\n\r\n")
	return begins && !s.places[l.start].in.isCode() && titlePattern.MatchString(s.text[l.start:end])
}

func (s *surveyed) markCharacters() {
	var shown, ending rune // the latest that is no space, and the latest that closes nothing either
	for at := 0; at < len(s.text); {
		last, _ := utf8.DecodeRuneInString(s.text[at:])
		end := at + characterLength(s.text[at:])
		s.mark(at+1, end-1, breaksSymbol)
		at = end
		if !unicode.IsSpace(last) {
			if shown = last; !closes(last) {
				ending = last
			}
		}
		s.places[at].boundary = s.boundaryAt(at, last, ending)
		if s.misleadsAt(at, shown) {
			s.mark(at, at, misleads)
		}
	}
}

// closes reports whether r may stand between a full stop and the end of its sentence.
func closes(r rune) bool {
	return unicode.In(r, unicode.Pe, unicode.Pf) || strings.ContainsRune("\"'*_~|`", r)
}

func (s *surveyed) boundaryAt(at int, last, ending rune) boundary {
	p := s.places[at]
	next, _ := utf8.DecodeRuneInString(s.text[at:])
	if at == p.line.start {
		switch before := s.text[:at]; {
		case ending == ':' && !p.in.isCode(): // what a line announces should follow it
			return clauseEnd
		case p.line.nested:
			return nestedLineEnd
		case strings.HasSuffix(before, "\n\n"), strings.HasSuffix(before, "\n\r\n"):
			return paragraphEnd
		}
		return lineEnd
	}
	spaced := unicode.IsSpace(last) && !strings.ContainsRune("\u00a0\u2007\u202f", last) || last == '\u200b'
	// A stop outside ASCII needs no space after it, as it is never part of a number or a file's name.
	stopped := spaced || ending >= utf8.RuneSelf && !closes(next) && !unicode.Is(unicode.Terminal_Punctuation, next)
	switch {
	case stopped && (unicode.Is(unicode.Sentence_Terminal, ending) || strings.ContainsRune("…។།", ending)):
		return sentenceEnd
	case stopped && unicode.Is(unicode.Terminal_Punctuation, ending):
		return clauseEnd
	case spaced, unicode.IsLetter(last) && unicode.Is(unicode.Han, next):
		return wordEnd
	}
	return characterEnd
}

// misleadsAt reports whether the text beside a cut would read as markup, or spoil the markers that are added.
func (s *surveyed) misleadsAt(at int, shown rune) bool {
	p := s.places[at]
	if at == len(s.text) || p.in != nil && p.in.kind == codeBlock {
		return false
	}
	next := s.text[max(at, min(p.line.body, len(s.text)-1))]
	if p.in != nil && p.in.kind != link {
		if shown == '\\' || strings.ContainsRune(p.in.closing, shown) || strings.IndexByte(p.in.opening, next) >= 0 {
			return true
		}
	}
	switch {
	case at == p.line.start || p.in.isCode():
		return false
	case next == '_' && isWord(rune(s.text[at-1])), s.text[at-1] == '_', next == s.text[at-1] && closes(rune(next)):
		return true
	}
	return strings.IndexByte(" >#-*0123456789", next) >= 0 && leadPattern.FindString(head(s.text[at:])) != ""
}
