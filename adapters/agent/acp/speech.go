//go:build unix

package acp

import (
	"strings"
	"unicode/utf8"

	"github.com/earshot-mcp/earshot/core/runner"
)

const shownEnd = 2 << 10

// speech is the text of a turn.
type speech struct {
	earlier, last passage // before and after the latest tool call
	end           string  // for the progress message
	message       string  // the id of the message that the latest text belongs to, if the agent gives ids
	apart         bool    // the next text begins a paragraph
}

// passage is text up to runner.MaxAnswer.
type passage struct {
	text []byte
	cut  bool
}

func (p *passage) add(text string, apart bool) {
	if p.cut {
		return
	}
	if apart && len(p.text) > 0 {
		text = "\n\n" + text
	}
	fits := head(text, runner.MaxAnswer-len(p.text))
	p.text, p.cut = append(p.text, fits...), len(fits) < len(text)
}

func (p *passage) blank() bool { return !p.cut && strings.TrimSpace(string(p.text)) == "" }

func (s *speech) add(message, text string) {
	if text == "" {
		return
	}
	if message != "" {
		s.apart = s.apart || s.message != "" && message != s.message
		s.message = message
	}
	s.last.add(text, s.apart)
	if s.apart && s.end != "" {
		s.end += "\n\n"
	}
	s.end, s.apart = tail(s.end+tail(text, shownEnd), shownEnd), false
}

// interrupt marks a tool call.
func (s *speech) interrupt() {
	if !s.last.blank() {
		s.earlier.add(string(s.last.text), true)
		s.earlier.cut = s.earlier.cut || s.last.cut
	}
	s.last, s.apart = passage{}, true
}

// answer is the text after the last tool call, or else all the text.
func (s *speech) answer() runner.Answer {
	p := s.last
	if p.blank() {
		p = s.earlier
	}
	if p.cut {
		return runner.Answer{Text: string(p.text), End: runner.Exhausted}
	}
	return runner.Answer{Text: string(p.text)}
}

// head returns at most limit bytes of whole characters. It copies them, so that the rest can be freed.
func head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return strings.Clone(text[:limit])
}

func tail(text string, limit int) string {
	from := max(0, len(text)-limit)
	for from < len(text) && !utf8.RuneStart(text[from]) {
		from++
	}
	return text[from:]
}
