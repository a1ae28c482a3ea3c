package markdown

import (
	"regexp"
	"strings"
)

const fence = "```"

// fencePattern matches a fence and, if it stands on the rest of the line, the language.
var fencePattern = regexp.MustCompile("^```(?:[\\w+#.-]{1,32}\r?\n)?")

// codeFinder finds the code in a text that is read from left to right.
type codeFinder struct {
	text     string
	unclosed [len(fence)]bool // by their number: no such run of backticks is left, so none is sought again
}

// at returns the code that a backtick begins. If it begins none, the span covers the plain backticks.
func (f *codeFinder) at(start int) (code span, found bool) {
	if strings.HasPrefix(f.text[start:], fence) {
		return f.block(start)
	}
	run := runLength(f.text[start:])
	for at := start + run; !f.unclosed[run]; {
		next := strings.IndexByte(f.text[at:], '`')
		if f.unclosed[run] = next < 0; next < 0 {
			break
		}
		closer := runLength(f.text[at+next:])
		if at += next + closer; closer == run {
			return span{stretch{start, at}, inlineCode, stretch{start + run, at - run}}, true
		}
	}
	return span{stretch: stretch{start, start + run}}, false
}

// block takes three backticks as a fence wherever they stand, as Discord does.
func (f *codeFinder) block(start int) (code span, found bool) {
	body := start + len(fencePattern.FindString(head(f.text[start:])))
	if length := strings.Index(f.text[body:], fence); length >= 0 {
		return span{stretch{start, body + length + len(fence)}, codeBlock, stretch{body, body + length}}, true
	}
	// A fence that begins a line is meant as one, even if the output was cut off before its end.
	if start == 0 || f.text[start-1] == '\n' {
		return span{stretch{start, len(f.text)}, codeBlock, stretch{body, len(f.text)}}, true
	}
	return span{stretch: stretch{start, start + len(fence)}}, false
}
