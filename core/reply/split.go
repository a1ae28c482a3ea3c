package reply

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxPart = 2000 // Discord's limit, in code points
	fence   = "```"
)

// opener matches a fence and, if it stands on the rest of the line, the language.
var opener = regexp.MustCompile("^```(?:[\\w+#.-]{1,32}\r?\n)?")

// split cuts text into parts that Discord takes. A code block that a cut falls into is closed, and
// opened again in the next part. Text that fits is left as it is.
func split(text string, limit int) []string {
	if utf8.RuneCountInString(text) <= limit {
		return []string{text}
	}
	var parts []string
	for open := ""; text != ""; {
		c := bestCut(text, open, limit)
		// Discord refuses a blank message, and would trim the white space anyway.
		if body := text[:c.at]; strings.TrimSpace(body) != "" {
			parts = append(parts, open+body+closing(body, c.open))
		}
		text, open = text[c.at:], c.open
	}
	return parts
}

// cut is a place to end a part.
type cut struct {
	at   int    // in bytes
	open string // the line that reopens the code block which is open there, if one is
	rank rank
}

type rank int

const (
	anywhere rank = iota
	characterEnd
	wordEnd
	lineEnd
	paragraphEnd
	textEnd
)

// bestCut returns the last of the best-ranked cuts that fit in a part which begins with open.
// Discord takes three backticks as a fence wherever they stand, and so does this.
func bestCut(text, open string, limit int) (best cut) {
	length := len(open)
	empty := open != "" // the open block has nothing in it yet
	flags := 0          // regional indicators in a row; two make a flag
	for at := 0; at < len(text) && length < limit; {
		r, size := utf8.DecodeRuneInString(text[at:])
		switch {
		case !strings.HasPrefix(text[at:], fence):
			length++
			empty = empty && unicode.IsSpace(r)
		case open == "":
			line := opener.FindString(text[at:])
			size, open, empty = len(line), strings.TrimSpace(line)+"\n", true
			length += size
		default:
			size, open, empty = len(fence), "", false
			length += size
		}
		if flags++; !unicode.Is(unicode.Regional_Indicator, r) {
			flags = 0
		}
		at += size

		c := cut{at: at, open: open, rank: rankAt(text, at)}
		// Avoid leaving half a flag, or an empty code block on either side of the cut.
		if c.rank != textEnd && (flags%2 == 1 || empty || open != "" && strings.HasPrefix(text[at:], fence)) {
			c.rank = anywhere
		}
		if c.rank >= best.rank && length+len(closing(text[:at], open)) <= limit {
			best = c
		}
	}
	return best
}

func rankAt(text string, at int) rank {
	last, _ := utf8.DecodeLastRuneInString(text[:at])
	next, _ := utf8.DecodeRuneInString(text[at:])
	switch {
	case at == len(text):
		return textEnd
	case strings.HasSuffix(text[:at], "\n\n") || strings.HasSuffix(text[:at], "\n\r\n"):
		return paragraphEnd
	case last == '\n':
		return lineEnd
	case last == joiner || continues(next):
		return anywhere
	case unicode.IsSpace(last):
		return wordEnd
	}
	return characterEnd
}

const joiner = '\u200d'

// continues reports whether r is shown as part of the character before it: an accent, a variation
// selector, a joiner, a skin tone or a tag.
func continues(r rune) bool {
	return unicode.IsMark(r) || r == joiner || 0x1F3FB <= r && r <= 0x1F3FF || 0xE0020 <= r && r <= 0xE007F
}

// closing returns what must follow body to close the open code block.
func closing(body, open string) string {
	switch {
	case open == "":
		return ""
	case strings.HasSuffix(body, "\n"):
		return fence
	}
	return "\n" + fence
}
