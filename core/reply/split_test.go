package reply

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTextIsCutAtTheBestPlaceThatFits(t *testing.T) {
	a := func(n int) string { return strings.Repeat("a", n) }
	const family, flag = "👨‍👩‍👧", "🇳🇴"
	for name, want := range map[string][]string{
		"2,000 code points are one part": {strings.Repeat("😀", 2000)},
		"a paragraph before a line":      {a(500) + "\n\n", a(1000) + "\n" + a(900)},
		"a line before a word":           {a(500) + "\n", a(1000) + " " + a(900)},
		"a word before a letter":         {a(1500) + " ", a(900)},
		"no waste without any break":     {a(2000), a(2000), a(500)},
		"an accent stays on its letter":  {a(1999), "e\u0301" + a(9)},
		"a joined emoji stays whole":     {a(1997), family},
		"a flag stays whole":             {a(1997) + flag, flag},
		"a fence opening at the limit":   {a(1996) + "\n", "```go\nx\n```"},
	} {
		if got := split(strings.Join(want, ""), maxPart); !slices.Equal(got, want) {
			t.Errorf("%s: got parts of %v", name, lengths(got))
		}
	}
}

func TestACodeBlockIsClosedAndReopenedWithItsLanguage(t *testing.T) {
	var code, rejoined strings.Builder
	for i := range 300 {
		fmt.Fprintf(&code, "    fmt.Println(%d)\n", i)
	}
	for _, part := range split("```go\n"+code.String()+"```", maxPart) {
		body, opened := strings.CutPrefix(part, "```go\n")
		body, closed := strings.CutSuffix(body, "```")
		if !opened || !closed || !strings.HasSuffix(body, "\n") {
			t.Fatalf("not a block of whole lines: %.40q … %q", part, part[len(part)-20:])
		}
		rejoined.WriteString(body)
	}
	if rejoined.String() != code.String() {
		t.Error("the code changed")
	}
}

func TestEveryPartFitsAndBalancesAndNothingIsLost(t *testing.T) {
	pieces := []string{"word ", "x", "\n", "\n\n", "\r\n", " ", "```", "```go\n", "\n```\n", "`", "``", "é", "e\u0301", "😀", "👨‍👩‍👧", "🇳🇴", "語"}
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		for size := 2001 + random.IntN(9000); utf8.RuneCountInString(text.String()) < size; {
			text.WriteString(strings.Repeat(pieces[random.IntN(len(pieces))], 1+random.IntN(1<<random.IntN(12))))
		}
		if err := checkParts(text.String(), split(text.String(), maxPart)); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

// added is what the splitter may put before a part.
var added = regexp.MustCompile("^```(go)?\n")

// checkParts finds the text again in the parts: each is a stretch of it, with perhaps a fence added
// at either end, and only white space lies between stretches.
func checkParts(text string, parts []string) error {
	for i, part := range parts {
		if n := utf8.RuneCountInString(part); n > 2000 || !utf8.ValidString(part) || strings.TrimSpace(part) == "" || strings.Count(part, fence)%2 != 0 {
			return fmt.Errorf("part %d has %d characters and %d fences", i, n, strings.Count(part, fence))
		}
	}
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	reached := map[string]bool{squeeze(text): true}
	for _, part := range parts {
		next := map[string]bool{}
		for rest := range reached {
			for _, body := range []string{part, added.ReplaceAllString(part, "")} {
				for _, body := range []string{body, strings.TrimSuffix(body, fence)} {
					if after, ok := strings.CutPrefix(rest, squeeze(body)); ok {
						next[after] = true
					}
				}
			}
		}
		reached = next
	}
	if !reached[""] {
		return fmt.Errorf("parts of %v do not add up to the text", lengths(parts))
	}
	return nil
}

func lengths(parts []string) (n []int) {
	for _, part := range parts {
		n = append(n, utf8.RuneCountInString(part))
	}
	return n
}
