package markdown

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	joiner     = '\u200d'
	emojiStyle = '\ufe0f'
	// viramas join two consonants into one shape, in the scripts of India, Myanmar and Cambodia.
	viramas = "\u094d\u09cd\u0acd\u0b4d\u0c4d\u0d4d\u1039\u17d2"
)

// characterLength returns the bytes of what a reader takes for the first character: a grapheme cluster.
func characterLength(text string) int {
	last, length := utf8.DecodeRuneInString(text)
	for i, r := range text[length:] {
		flag := i == 0 && unicode.Is(unicode.Regional_Indicator, last) && unicode.Is(unicode.Regional_Indicator, r)
		if !flag && !joins(last, r) {
			return length + i
		}
		last = r
	}
	return len(text)
}

func joins(last, next rune) bool {
	switch {
	case last < ' ' || next < utf8.RuneSelf:
		return last == '\r' && next == '\n'
	case unicode.IsMark(next), next == joiner, last == joiner, unicode.Is(unicode.Other_Grapheme_Extend, next):
		return true
	case 0x1F3FB <= next && next <= 0x1F3FF, next == '\u0e33', next == '\u0eb3': // skin tones; a Thai and a Lao vowel
		return true
	case 0x1160 <= next && next <= 0x11FF: // the vowel or the end of a Korean syllable that is spelled in parts
		return unicode.Is(unicode.Hangul, last)
	}
	return strings.ContainsRune(viramas, last) && unicode.IsLetter(next)
}

// width returns the columns that text takes in a font of fixed width.
func width(text string) (columns int) {
	for text != "" {
		character := text[:characterLength(text)]
		text = text[len(character):]
		first, _ := utf8.DecodeRuneInString(character)
		switch {
		case unicode.In(first, unicode.Mn, unicode.Me, unicode.Cf):
		case isWide(first), strings.ContainsRune(character, emojiStyle):
			columns += 2
		default:
			columns++
		}
	}
	return columns
}

func isWide(r rune) bool {
	i, _ := slices.BinarySearchFunc(wide, r, func(span [2]rune, r rune) int { return int(span[1] - r) })
	return i < len(wide) && wide[i][0] <= r
}

// wide has the first and last of each range that Unicode's East Asian Width calls wide or full, and the
// blocks of emoji. The standard library lacks that property.
var wide = [][2]rune{
	{0x1100, 0x115F}, {0x231A, 0x231B}, {0x2329, 0x232A}, {0x23E9, 0x23EC}, {0x23F0, 0x23F0},
	{0x23F3, 0x23F3}, {0x25FD, 0x25FE}, {0x2614, 0x2615}, {0x2648, 0x2653}, {0x267F, 0x267F},
	{0x2693, 0x2693}, {0x26A1, 0x26A1}, {0x26AA, 0x26AB}, {0x26BD, 0x26BE}, {0x26C4, 0x26C5},
	{0x26CE, 0x26CE}, {0x26D4, 0x26D4}, {0x26EA, 0x26EA}, {0x26F2, 0x26F3}, {0x26F5, 0x26F5},
	{0x26FA, 0x26FA}, {0x26FD, 0x26FD}, {0x2705, 0x2705}, {0x270A, 0x270B}, {0x2728, 0x2728},
	{0x274C, 0x274C}, {0x274E, 0x274E}, {0x2753, 0x2755}, {0x2757, 0x2757}, {0x2795, 0x2797},
	{0x27B0, 0x27B0}, {0x27BF, 0x27BF}, {0x2B1B, 0x2B1C}, {0x2B50, 0x2B50}, {0x2B55, 0x2B55},
	{0x2E80, 0x303E}, {0x3041, 0x3247}, {0x3250, 0x4DBF}, {0x4E00, 0xA4C6}, {0xA960, 0xA97C},
	{0xAC00, 0xD7A3}, {0xF900, 0xFAD9}, {0xFE10, 0xFE19}, {0xFE30, 0xFE6B}, {0xFF01, 0xFF60},
	{0xFFE0, 0xFFE6}, {0x16FE0, 0x1B2FB}, {0x1F004, 0x1F004}, {0x1F0CF, 0x1F0CF}, {0x1F18E, 0x1F18E},
	{0x1F191, 0x1F19A}, {0x1F1E6, 0x1F64F}, {0x1F680, 0x1F6FF}, {0x1F7E0, 0x1F7F0}, {0x1F90C, 0x1F9FF},
	{0x1FA70, 0x1FAFF}, {0x20000, 0x3FFFD},
}
