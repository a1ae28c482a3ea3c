package markdown

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestATableIsDrawnInACodeBlock(t *testing.T) {
	block := func(lines ...string) string { return "```\n" + strings.Join(lines, "\n") + "\n```" }
	for source, want := range map[string]string{
		"Hi\n| a | bb |\n|---|---|\n| ccc | d |\n\nBye": "Hi\n" + block("a   | bb", "----+---", "ccc | d") + "\n\nBye",
		"a|b|c\r\n--:|:-:|:-\r\n100|wider|x\r\n":        block("  a |   b   | c", "----+-------+--", "100 | wider | x") + "\r\n",
		"|a|b|\n|-|-|\n|日本|1|\n|👨‍👩‍👧|2|\n|e\u0301|3|\n|🇳🇴⚠️|4|": block(
			"a    | b", "-----+--", "日本 | 1", "👨‍👩‍👧   | 2", "e\u0301    | 3", "🇳🇴⚠️ | 4"),
		"|a|b|\n|-|-|\n|x\\|y|`p|q`|\n|`r\\|s`|**t**|": block("a   | b", "----+----", "x|y | p|q", "r|s | t"),
		"|a|b|\n|-|-|\n|`|`|\n|x```|a_b|":              block("a    | b", "-----+----", "`    | `", "x`\u200b`\u200b` | a_b"),
		"|a|b|\n|-|-|\n|1|\n|1|2|3|\n|- 1|~~2~~|":      block("a   | b", "----+------", "1", "1   | 2     | 3", "- 1 | ~~2~~"),
		"> |a|b|\n> |-|-|\n> |1|2|\nx|y":               "> ```\n> a | b\n> --+--\n> 1 | 2\n> ```\nx|y",
		"|a|b|\n|-|-|\n||secret||":                     block("a | b", "--+--") + "\n||secret||",
	} {
		assert.Equal(t, want, Tabulate(source))
		assert.Equal(t, want, Tabulate(want), "a second time")
	}
}

func TestACellKeepsMarkersThatArePartOfItsText(t *testing.T) {
	for _, cell := range []string{"__init__.py", "__main__", "2*3*4", "*.go,*.ts", "a/**/b c/**/d"} {
		assert.Equal(t, cell, plain(cell))
	}
	for cell, want := range map[string]string{"**5**ms": "5ms", "**done**.": "done.", "_a_ ***b***": "a b", "`a`.b": "a.b"} {
		assert.Equal(t, want, plain(cell))
	}
}

func TestWhatIsNoTableOrIsCodeStays(t *testing.T) {
	const table = "|a|b|\n|-|-|\n|1|2|\n"
	for _, text := range []string{
		"```md\n" + table + "```", "see ```\n" + table + "```", "```\n" + table, "`\n" + table + "`",
		"a | b\n---\n", "a | b\nc | d", "|a|b|\n|-|\n", "|\n|\n",
		"|" + strings.Repeat("wide", 500) + "|b|\n|-|-|\n" + strings.Repeat("|1|2|\n", 500),
	} {
		assert.Equal(t, text, Tabulate(text))
	}
}
