// Package feature names the parts of Earshot that are off until the owner turns them on, because each
// gives an agent more reach.
//
// This package is for users of the library.
package feature

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Set is some features, joined with |. The zero value has none. As text it is a comma list.
type Set uint

// The features.
const (
	Media     Set = 1 << iota // messages without text, their files, and files on what is sent
	Followups                 // other ways to address the bot in a guild, and a tag that is edited in
	Updates                   // posts, and a progress line
	Ask                       // questions with buttons
	Notify                    // messages to the author that answer nothing
	Receipts                  // reactions and notices that tell where a message stands
	Tables                    // Markdown tables are sent as aligned code blocks
)

// names has the word for each bit of a Set.
var names = []string{"media", "followups", "updates", "ask", "notify", "receipts", "tables"}

// All returns every feature of this version.
func All() Set { return 1<<len(names) - 1 }

// Parse reads "all", or a list of features in any letter case. An empty text is none.
func Parse(text string) (Set, error) {
	set, unknown := parse(text)
	if unknown > 0 {
		return 0, fmt.Errorf("must be all, or a list of these: %s; its word %d is neither", strings.Join(names, ", "), unknown)
	}
	return set, nil
}

// parse also returns the number of the first word that it does not know, or zero.
func parse(text string) (set Set, unknown int) {
	// Quotes arrive as they were typed where no shell reads them, as in a container's settings.
	separates := func(r rune) bool { return strings.ContainsRune(`,"'`, r) || unicode.IsSpace(r) }
	words := strings.FieldsFunc(strings.ToLower(text), separates)
	for i, word := range words {
		switch bit := slices.Index(names, word); {
		case word == "all":
			set = All()
		case bit >= 0:
			set |= 1 << bit
		case unknown == 0:
			unknown = i + 1
		}
	}
	return set, unknown
}

// Has reports whether s includes all of wanted.
func (s Set) Has(wanted Set) bool { return s&wanted == wanted }

// Names returns the word for each feature in s.
func (s Set) Names() (words []string) {
	for bit, name := range names {
		if s.Has(1 << bit) {
			words = append(words, name)
		}
	}
	return words
}

func (s Set) String() string { return strings.Join(s.Names(), ",") }

// MarshalText implements encoding.TextMarshaler.
func (s Set) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler. Unlike Parse it passes over a word that it does not know,
// since a later version may have written the text.
func (s *Set) UnmarshalText(text []byte) error {
	*s, _ = parse(string(text))
	return nil
}
