package markdown

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// percent is how much of its seeds each property test runs.
var percent uint64 = 100

func a(n int) string     { return strings.Repeat("a", n) }
func words(n int) string { return strings.Repeat("word ", n/5) }

func TestTextIsCutAtTheBestLatePlace(t *testing.T) {
	const family, flag = "👨‍👩‍👧", "🇳🇴"
	han := func(n int) string { return strings.Repeat("語", n) }
	for name, want := range map[string][]string{
		"2,000 code points are one part": {strings.Repeat("😀", 2000)},
		"a paragraph before a line":      {a(1600) + "\n\n", a(100) + "\n" + a(900)},
		"a late line before that":        {a(500) + "\n\n" + a(1100) + "\n", words(900)},
		"a sentence before a word":       {words(1600) + `end." `, words(900)},
		"a sentence without spaces":      {han(1700) + "。」", han(100) + "、" + han(900)},
		"a sentence in Hindi":            {words(1600) + "है। ", words(900)},
		"a word before a letter":         {a(1200) + " ", a(900)},
		"no waste without any break":     {a(2000), a(2000), a(500)},
		"an accent":                      {a(1999), "e\u0301" + a(9)},
		"a joined emoji":                 {a(1997), family},
		"a flag":                         {a(1997) + flag, flag},
		"a Korean syllable in parts":     {a(1998), "\u1112\u1161\u11ab"},
		"a conjunct":                     {a(1998), "क्षि"},
		"an escape":                      {a(1999), `\*b`},
		"a mention":                      {a(1990), "<@1322000000000000001>"},
		"a command":                      {a(1990), "</a b c:1322000000000000001>"},
		"a long URL":                     {words(600), "https://example.com/" + a(1500)},
		"a fence at the limit":           {a(1996) + "\n", "```go\nx\n```"},
		"bold":                           {words(1980), "**never run this on the live store**"},
		"a spoiler":                      {words(1980), "||a spoiler of six short words||"},
		"a heading":                      {words(1980) + "\n", "# Title\n\nand its text goes on"},
		"a bold line as a heading":       {words(1900) + "\n\n", "**Next steps**\n\n- " + words(200)},
		"a heading of the fourth level":  {words(1900) + "\n\n", "#### Next steps\n\n- " + words(200)},
		"a list's item and its children": {"- " + words(1700) + "\n", "- b\n  - c\n  - " + words(400)},
		"no quote is made":               {words(1995), "abc > d e f"},
	} {
		assert.Equal(t, want, Split(strings.Join(want, ""), 2000), name)
	}
}

func TestMarkupIsClosedAndOpenedAgain(t *testing.T) {
	for text, want := range map[string][]string{
		"> one two three four five six":       {"> one two three four ", "> five six"},
		">>> one two three\nfour five six":    {">>> one two three\n", ">>> four five six"},
		"-# one two three four five six":      {"-# one two three four ", "-# five six"},
		"***one two three four** five*":       {"***one two three***", "***four** five*"},
		"> ||one two three\n> four five||":    {"> ||one two three||", "> ||four five||"},
		"`one two three four five six`":       {"`one two three four `", "`five six`"},
		"[one two three four](http://a)":      {"[one two](http://a)", "[three four](http://a)"},
		"```go\none()\ntwo()\nthree()\n```":   {"```go\none()\ntwo()\n```", "```go\nthree()\n```"},
		"```go\none()\ntwo()\nthree()":        {"```go\none()\ntwo()\n```", "```go\nthree()\n```"},
		"> ```\n> one 1\n> two 2\n> ```":      {"> ```\n> one 1\n> ```", "> ```\n> two 2\n> ```"},
		"2 * 3 and a_b or 4 * 5 and then c_d": {"2 * 3 and a_b or 4 * 5 ", "and then c_d"},
	} {
		assert.Equal(t, want, Split(text, 24))
	}
}

func TestAHeadingGoesWithItsList(t *testing.T) {
	parts := Split("## Results\n\n"+strings.Repeat("- one more item here\n", 124), 2000)
	require.Len(t, parts, 2)
	assert.Greater(t, len(parts[0]), 1900)
	assert.True(t, strings.HasPrefix(parts[1], "- one"))
}

func TestEachCharacterKeepsItsPlaceAndItsFormatting(t *testing.T) {
	for seed := range 200 * percent / 100 {
		w := writer{rand.New(rand.NewPCG(seed, 0))}
		text, limit := w.document(), 400+w.IntN(1601)
		parts := Split(text, limit)
		var got []string
		for i, part := range parts {
			where := fmt.Sprintf("seed %d, part %d: %q", seed, i, part)
			length, read := utf8.RuneCountInString(part), shown(part)
			require.LessOrEqual(t, length, limit, where)
			require.NotEmpty(t, read, where)
			if i < len(parts)-1 {
				require.GreaterOrEqual(t, length, limit/2-2, where)
				require.NotContains(t, read[len(read)-1], "(heading)", where)
			}
			got = append(got, read...)
		}
		want := shown(text)
		for i := range min(len(want), len(got)) {
			if want[i] != got[i] {
				t.Fatalf("seed %d: %q became %q", seed, want[max(i-5, 0):i+1], got[max(i-5, 0):i+1])
			}
		}
		require.Len(t, got, len(want), "seed %d", seed)
	}
}

func TestBrokenMarkupStillFitsAndLosesNoLetter(t *testing.T) {
	pieces := strings.Split("word ,x,\n,\r\n, ,```,```go\n,`,``,*,**,_,~~,||,[,](http://,),> ,>>> ,# ,- ,\\,<,\u0301,🇳,語,|-|\n", ",")
	letters := func(s string) int { return strings.Count(s, "語") }
	for seed := range 300 * percent / 100 {
		random := rand.New(rand.NewPCG(seed, 1))
		text := "語"
		for len(text) < 3000 {
			text += strings.Repeat(pieces[random.IntN(len(pieces))], 1+random.IntN(1<<random.IntN(10))*random.IntN(2))
		}
		limit := 1 + random.IntN(2000)
		parts := Split(text, limit)
		for _, part := range parts {
			require.LessOrEqual(t, utf8.RuneCountInString(part), limit, "seed %d", seed)
			require.True(t, utf8.ValidString(part) && strings.TrimSpace(part) != "", "seed %d", seed)
		}
		// The address of a link is repeated with each part of its label.
		require.GreaterOrEqual(t, letters(strings.Join(parts, "")), letters(text), "seed %d", seed)
		require.Equal(t, letters(text), letters(Tabulate(text)), "seed %d", seed)
	}
}
