// Package markdown fits text to Discord's Markdown: it cuts long text into messages, and redraws tables.
package markdown

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxLinkEnd bounds the "](address)" that is repeated in each part of a link's label, in bytes.
const maxLinkEnd = 1000

var (
	// leadPattern matches what may begin a line: a quote, a list's bullet, and a heading or subtext.
	leadPattern = regexp.MustCompile(`^ *(>>> |> )? *([-*] +|\d{1,9}\. +)?(#{1,3} +|-# +)?`)
	// tagPattern matches mentions, commands, custom emoji and timestamps.
	tagPattern = regexp.MustCompile(`^(?:<(?:@[!&]?|#|a?:\w+:|/[^:<>\n]+:)\d+>|<t:-?\d+(?::\w)?>|<id:\w+>|@everyone|@here|:\w+:)`)
	urlPattern = regexp.MustCompile(`^<?https?://`)
)

// head bounds what a pattern looks at, so that trying it everywhere takes linear time.
func head(text string) string { return text[:min(len(text), 128)] }

// stretch is the bytes from start up to end.
type stretch struct{ start, end int }

type spanKind int

const (
	emphasis spanKind = iota
	link
	inlineCode
	codeBlock
)

// span is text between two markers. Spans nest, and never overlap.
type span struct {
	stretch
	kind spanKind
	body stretch // without the markers
}

// line is a line of the text, and the markers that begin it.
type line struct {
	start, body int    // body is after the markers
	quote       string // "> " or ">>> "
	size        string // of a heading or subtext, as "## "
	nested      bool   // it is indented, as under an item of a list
}

// margin is what a line that is added beside l needs in order to stay in its quote.
func (l *line) margin() string {
	if l.quote == "> " {
		return l.quote
	}
	return ""
}

// markup is what Discord makes of a text.
type markup struct {
	spans   []span // outer ones first
	lines   []line
	atoms   []stretch // these mean something only if they are whole
	escapes []int     // the backslashes that are not shown
}

type parser struct {
	markup
	text     string
	code     codeFinder
	openers  []stretch // of emphasis that is not closed yet; one of each kind at most
	brackets []int
	urlEnd   int // of the latest URL
	linkless int // the address of a link was sought in vain up to here
}

func parse(text string) markup {
	p := parser{text: text, code: codeFinder{text: text}}
	for at := p.beginLine(0); at < len(text); {
		at = p.step(at)
	}
	slices.SortFunc(p.spans, func(a, b span) int { return a.start - b.start })
	return p.markup
}

// step reads what begins at a byte, and returns where the next thing begins.
func (p *parser) step(at int) int {
	rest := p.text[at:]
	switch rest[0] {
	case '\n':
		return p.beginLine(at + 1)
	case '\\':
		if isEscape(rest) {
			p.escapes, p.atoms = append(p.escapes, at), append(p.atoms, stretch{at, at + 2})
			return at + 2
		}
	case '`':
		return p.backticks(at)
	case '*', '_', '~', '|':
		return p.delimiters(at)
	case '[':
		p.brackets = append(p.brackets, at)
	case ']':
		return p.closeBracket(at)
	case '<', '@', ':', 'h':
		if at >= p.urlEnd && urlPattern.MatchString(head(rest)) {
			length := strings.IndexFunc(rest[1:], func(r rune) bool { return r == '<' || unicode.IsSpace(r) })
			if p.urlEnd = at + 1 + length; length < 0 {
				p.urlEnd = len(p.text)
			}
			p.atoms = append(p.atoms, stretch{at, p.urlEnd})
		} else if tag := tagPattern.FindString(head(rest)); tag != "" {
			p.atoms = append(p.atoms, stretch{at, at + len(tag)})
			return at + len(tag)
		}
	}
	return at + 1
}

func isEscape(text string) bool {
	return len(text) > 1 && text[0] == '\\' && strings.IndexByte("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", text[1]) >= 0
}

func (p *parser) beginLine(at int) int {
	lead := leadPattern.FindStringSubmatch(head(p.text[at:]))
	l := line{start: at, body: at + len(lead[0]), quote: lead[1], size: lead[3], nested: strings.HasPrefix(lead[0], " ")}
	p.lines = append(p.lines, l)
	return l.body
}

func (p *parser) backticks(at int) int {
	code, found := p.code.at(at)
	if !found {
		return code.end
	}
	p.spans = append(p.spans, code)
	// No line of code has markers, but for those of a quote that the code began in.
	quoted := p.lines[len(p.lines)-1].quote == "> "
	for i := at; i < code.end; i++ {
		if p.text[i] != '\n' {
			continue
		}
		l := line{start: i + 1, body: i + 1}
		if quoted && strings.HasPrefix(p.text[l.start:], "> ") {
			l.quote, l.body = "> ", l.start+2
		}
		p.lines = append(p.lines, l)
	}
	return code.end
}

// delimiters reads a run of one of * _ ~ |, which closes what it can and opens with the rest.
func (p *parser) delimiters(at int) int {
	end := at + runLength(p.text[at:])
	c := p.text[at : at+1]
	before, _ := utf8.DecodeLastRuneInString(p.text[:at])
	after, _ := utf8.DecodeRuneInString(p.text[end:])
	// Only the markers of italics care about their neighbours: 2 * 3 and snake_case are plain.
	opens := c == "*" && !unicode.IsSpace(after) || c == "_" && !isWord(before)
	closes := c == "*" && !unicode.IsSpace(before) || c == "_" && !isWord(after)

	for at < end {
		single, double := p.opener(c), p.opener(c+c)
		if end-at == 2 && double >= 0 && single == double+1 && p.openers[double].end == p.openers[single].start {
			// In ***a** b* the italics turn out to be the outer span.
			start := p.openers[double].start
			p.openers[double], p.openers[single] = stretch{start, start + 1}, stretch{start + 1, start + 3}
			single, double = double, single
		}
		if closes && single > double && end-at != 2 {
			at = p.closeEmphasis(single, at)
		} else if double >= 0 && end-at >= 2 {
			at = p.closeEmphasis(double, at)
		} else {
			break
		}
	}
	if at < p.urlEnd {
		return end
	}
	if end-at >= 2 && p.opener(c+c) < 0 {
		p.openers = append(p.openers, stretch{at, at + 2})
		at += 2
	}
	if at < end && opens && p.opener(c) < 0 {
		p.openers = append(p.openers, stretch{at, at + 1})
	}
	return end
}

func (p *parser) opener(marker string) int {
	return slices.IndexFunc(p.openers, func(o stretch) bool { return p.text[o.start:o.end] == marker })
}

// closeEmphasis returns the end of the span. What was opened inside it and not closed is plain text.
func (p *parser) closeEmphasis(opener, at int) int {
	o := p.openers[opener]
	end := at + o.end - o.start
	p.spans = append(p.spans, span{stretch{o.start, end}, emphasis, stretch{o.end, at}})
	p.openers = p.openers[:opener]
	outside, _ := slices.BinarySearch(p.brackets, o.start)
	p.brackets = p.brackets[:outside]
	return end
}

func (p *parser) closeBracket(at int) int {
	if len(p.brackets) == 0 {
		return at + 1
	}
	start := p.brackets[len(p.brackets)-1]
	p.brackets = p.brackets[:len(p.brackets)-1]
	if at < p.linkless || !strings.HasPrefix(p.text[at:], "](") || !urlPattern.MatchString(head(p.text[at+2:])) {
		return at + 1
	}
	end, depth := at+2, 1
	for ; end < len(p.text) && p.text[end] != '\n' && depth > 0; end++ {
		switch p.text[end] {
		case '(':
			depth++
		case ')':
			depth--
		}
	}
	if depth > 0 {
		p.linkless = end
		return at + 1
	}
	p.atoms = append(p.atoms, stretch{start, end})
	if end-at <= maxLinkEnd {
		p.spans = append(p.spans, span{stretch{start, end}, link, stretch{start + 1, at}})
	}
	p.brackets = nil
	p.openers = slices.DeleteFunc(p.openers, func(o stretch) bool { return o.start > start })
	return end
}

func runLength(text string) int { return len(text) - len(strings.TrimLeft(text, text[:1])) }

// isWord is \w, as Discord's patterns read it.
func isWord(r rune) bool { return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) }
