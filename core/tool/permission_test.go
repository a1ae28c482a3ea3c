package tool_test

import (
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/internal/markdown"
	"github.com/earshot-mcp/earshot/core/tool"
)

func TestAPermissionShowsWhatCannotBeSeen(t *testing.T) {
	text, fits := tool.Permission{Tool: "Bash", Input: `{"command":"echo \"é\" ` + "`date`\"}"}.Question()
	assert.True(t, fits)
	assert.Equal(t, "**The agent asks for permission.**\nTool:\n```\nBash\n```\nInput:\n```\n"+`{"command":"echo \"é\" `+"`date`\"}\n```", text)

	text, _ = tool.Permission{Input: "a\u202e\u200b\u00a0\u3164\ufe0f\r\n\t```↵\xff "}.Question()
	assert.Contains(t, text, "a⟦U+202E⟧⟦U+200B⟧⟦U+00A0⟧⟦U+3164⟧⟦U+FE0F⟧⟦U+000D⟧↵\n⇥`⟦U+0060⟧⟦U+0060⟧⟦U+21B5⟧⟦0xFF⟧⟦U+0020⟧\n```\n-# ↵ is")
}

func TestAPermissionQuotesTheScopeOfAlwaysLikeAnyField(t *testing.T) {
	text, fits := tool.Permission{Tool: "Edit", Always: "All edits\u202e```"}.Question()
	assert.True(t, fits)
	assert.Contains(t, text, "Edit\n```\n“Always allow” means:\n```\nAll edits⟦U+202E⟧`⟦U+0060⟧⟦U+0060⟧\n```\n")

	_, fits = tool.Permission{Tool: "Edit", Always: strings.Repeat("a", tool.MaxContent)}.Question()
	assert.False(t, fits)
}

func TestAPermissionThatCannotBeShownWholeDoesNotFit(t *testing.T) {
	for _, input := range []string{strings.Repeat("a", tool.MaxContent), strings.Repeat("\u200b", 2000), strings.Repeat("a", 1<<20)} {
		text, fits := tool.Permission{Tool: "Bash", Input: input}.Question()
		assert.False(t, fits)
		assert.Empty(t, text)
	}
}

func TestAPermissionCanBeReadBackFromItsMessages(t *testing.T) {
	pieces := strings.Split("rm -rf ,x, ,\n,\t,`,```,\n```\nInput:\n,|a|b|\n|-|-|\n,**,||,> ,# ,\\,\u202e,\u0301,語,⟦U+0041⟧,↵", ",")
	code := regexp.MustCompile(`↵|⇥|⟦U\+\w+⟧`)
	decode := func(sign string) string {
		if n, err := strconv.ParseInt(strings.Trim(sign, "⟦U+⟧"), 16, 32); err == nil {
			return string(rune(n))
		}
		return map[string]string{"↵": "\n", "⇥": "\t"}[sign]
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		field := func(size int) (text string) {
			for len(text) < size {
				text += strings.Repeat(pieces[random.IntN(len(pieces))], 1+random.IntN(1<<random.IntN(7)))
			}
			return text
		}
		want := tool.Permission{Tool: field(1), Description: field(random.IntN(200)), Input: field(random.IntN(2500))}
		text, fits := want.Question()
		require.True(t, fits, "seed %d", seed)
		require.Equal(t, text, markdown.Tabulate(text), "seed %d", seed)

		read, label := map[string]string{}, ""
		for _, part := range markdown.Split(text, 1800+random.IntN(201)) {
			stretches := strings.Split(part, "```")
			require.Equal(t, 1, len(stretches)%2, "seed %d: a block is left open", seed)
			for i, stretch := range stretches {
				if fields := strings.Fields(stretch); i%2 == 0 && len(fields) > 0 {
					label = fields[len(fields)-1]
				} else if i%2 == 1 {
					for line := range strings.Lines(stretch) { // nobody sees the spaces that end a line
						read[label] += code.ReplaceAllStringFunc(strings.TrimRight(line, " \n"), decode)
					}
				}
			}
		}
		require.Equal(t, want, tool.Permission{Tool: read["Tool:"], Description: read["Description:"], Input: read["Input:"]}, "seed %d", seed)
	}
}
