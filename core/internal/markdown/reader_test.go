package markdown

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// writer makes well-formed documents.
type writer struct{ *rand.Rand }

func (w writer) pick(from ...string) string { return from[w.IntN(len(from))] }

func (w writer) document() string {
	var text string
	for len(text) < 5000 {
		switch w.IntN(12) {
		case 0:
			text += w.pick("# ", "### ") + "A title\n" + w.pick("", "\n") + w.inline(nil)
		case 1:
			text += "```" + w.pick("", "go") + "\n" + strings.Repeat("  # a **b | c\n", 1+w.IntN(200)) + "```"
		default:
			text += w.pick("", "", "> ", "-# ", "- ", "1. ", "> -# ") + w.inline(nil)
		}
		text += w.pick("\n", "\n\n")
	}
	return text + w.pick("", ">>> ") + "last\n" + w.inline(nil)
}

func (w writer) inline(open []string) string {
	text := "so"
	for range w.IntN(1 << w.IntN(8-2*len(open))) {
		marker := w.pick("**", "*", "__", "_", "~~", "||")
		switch n := w.IntN(30); {
		case n < 3 && len(open) < 3 && !slices.Contains(open, marker[:1]):
			text += " " + marker + w.inline(append(open, marker[:1])) + marker
		case n == 3:
			text += " `" + words(5+w.IntN(600)) + "x`"
		default:
			text += " " + w.pick("word", "end.", "日本語。次", "👨‍👩‍👧", "e\u0301", `\*`, "<@12>", "<:ok:12>", "<t:12:R>",
				"https://example.com/a", "[a b](https://example.com)", "a > b", "a - b")
		}
	}
	return text + " on"
}

var (
	wholePattern = regexp.MustCompile(`^(?:\\.|<[@:t][^ >]+>|https://example.com/a|\[a b\]\(https://example.com\)|👨‍👩‍👧|e\x{301})`)
	linePrefixes = [][2]string{{"> ", "(quote)"}, {"-# ", "(small)"}, {"# ", "(heading)"}, {"### ", "(heading)"}, {"- ", ""}}
)

// shown reads a message of the writer's from the outside in, sharing nothing with the parser. It returns each
// visible character with its formatting, and what must stay whole as one character.
func shown(text string) (characters []string) {
	var all string
	for text != "" {
		if rest, ok := strings.CutPrefix(text, ">>> "); ok {
			text, all = rest, "(quote)"
		}
		if rest, ok := strings.CutPrefix(text, "```"); ok && strings.Contains(rest, "```") {
			block, after, _ := strings.Cut(rest, "```")
			language, code, _ := strings.Cut(block, "\n")
			characters, text = append(characters, literal(code, all+"(block "+language+")")...), after
			continue
		}
		line, rest, _ := strings.Cut(text, "\n")
		style := all
		for _, prefix := range linePrefixes {
			if after, ok := strings.CutPrefix(line, prefix[0]); ok {
				line, style = after, style+prefix[1]
			}
		}
		characters, text = append(characters, shownInline(line, style)...), rest
	}
	return characters
}

func shownInline(text, style string) (characters []string) {
next:
	for text != "" {
		if whole := wholePattern.FindString(text[:min(len(text), 40)]); whole != "" {
			characters, text = append(characters, style+whole), text[len(whole):]
			continue
		}
		for _, marker := range []string{"`", "**", "__", "~~", "||", "*", "_"} {
			rest, ok := strings.CutPrefix(text, marker)
			if !ok {
				continue
			}
			end := strings.Index(strings.ReplaceAll(rest, `\*`, "xx"), marker)
			if end <= 0 || marker == "*" && (rest[0] == ' ' || rest[end-1] == ' ') {
				continue
			}
			read := shownInline
			if marker == "`" {
				read = literal
			}
			characters, text = append(characters, read(rest[:end], style+"("+marker+")")...), rest[end+len(marker):]
			continue next
		}
		first := string([]rune(text[:min(len(text), 4)])[0])
		characters, text = append(characters, literal(first, style)...), text[len(first):]
	}
	return characters
}

func literal(text, style string) (characters []string) {
	for _, r := range text {
		if !unicode.IsSpace(r) {
			characters = append(characters, style+string(r))
		}
	}
	return characters
}
