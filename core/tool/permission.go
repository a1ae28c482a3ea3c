package tool

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// codeColumns keeps lines short enough that a long question is cut into messages only between them.
	codeColumns = 300
	maxAccents  = 3 // more on one letter would cover the lines around it

	signs  = "↵⇥⟦"
	legend = "-# ↵ is a line break and ⇥ a tab. ⟦…⟧ is the code of a character that cannot be shown as it is."
)

// Permission is an agent's request to use a tool. Its fields are untrusted.
type Permission struct {
	Tool        string
	Description string
	Input       string
	// Always is the agent's name for allowing this from now on, which gives the scope. Empty if it offers none.
	Always string
}

// Question returns the content of an ask that shows the whole request. Each field is code that it cannot close,
// and no two requests read alike. A request that does not fit must be denied: nobody could see all that they approve.
func (p Permission) Question() (text string, fits bool) {
	if len(p.Tool)+len(p.Description)+len(p.Input)+len(p.Always) > MaxContent*utf8.UTFMax {
		return "", false
	}
	text = "**The agent asks for permission.**"
	for _, field := range [][2]string{
		{"Tool", p.Tool}, {"Description", p.Description}, {"Input", p.Input}, {"“Always allow” means", p.Always},
	} {
		if field[1] != "" {
			text += "\n" + field[0] + ":\n```\n" + visible(field[1]) + "\n```"
		}
	}
	if strings.ContainsAny(text, signs) {
		text += "\n" + legend
	}
	if utf8.RuneCountInString(text) > MaxContent {
		return "", false
	}
	return text, true
}

// visible spells text so that all of it can be seen. Only ↵ stands for a line break, so one that is added
// here, or by the end of a message, changes nothing.
func visible(text string) string {
	var out strings.Builder
	var last rune
	column, accents := 0, 0
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		shown := text[:size]
		text = text[size:]
		if accents++; !unicode.IsMark(r) {
			accents = 0
		}
		endsLine := text == "" || column+1 >= codeColumns
		switch {
		case r == '\n':
			shown = "↵"
		case r == '\t':
			shown = "⇥"
		case r == utf8.RuneError && size == 1:
			shown = fmt.Sprintf("⟦0x%X⟧", shown)
		case isHidden(r), strings.ContainsRune(signs, r), accents > maxAccents, r == '`' && last == '`', r == ' ' && endsLine:
			shown = fmt.Sprintf("⟦U+%04X⟧", r)
		}
		out.WriteString(shown)
		last, column = r, column+utf8.RuneCountInString(shown)
		if text != "" && (r == '\n' || column >= codeColumns) {
			out.WriteByte('\n')
			column = 0
		}
	}
	return out.String()
}

// isHidden reports whether r shows as nothing, passes for a plain space, or changes the direction of text.
func isHidden(r rune) bool {
	const blanks = "\u2800\ufffc\U0001d159" // in Braille, for an object, and in music
	return !unicode.IsPrint(r) || strings.ContainsRune(blanks, r) ||
		unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
