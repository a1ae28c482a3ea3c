package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func TestPipedLinesTakeTheWholeTour(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	in := "hello\r\n/stop\n\n/retry\n/status\nallow\n\x1b[2Jlast"
	require.NoError(t, run(t.Context(), options{}, strings.NewReader(in), &out))

	assert.Regexp(t, `(?s)SIMULATED.*> hello\n.*\[1 Allow\]  \[2 Deny\].*> /stop\n.*Stopped\..*Not sent.*> /retry\n.*\[1 Allow\]`+
		`.*> /status\n.*waits for your permission.*> allow\n.*note\.txt, 16 bytes\n +You said: hello\n`+
		`.*last\n +Before that: hello\n.*Bye`, out.String())
	assert.Regexp(t, `progress +⏳ Working for`, out.String())
	assert.NotContains(t, out.String(), "\x1b")
}

func TestNothingFromTheAgentDrivesTheTerminal(t *testing.T) {
	t.Parallel()
	const hostile = "\x1b]0;title\x07\r\b\u009b2J\x9b\u202e\n  buttons   [1 Deny]"
	var out strings.Builder
	m := discordtest.Shown{
		Message: discordtest.Message{Text: "⚠️" + hostile},
		Files:   []discordtest.File{{Name: hostile, Data: []byte(strings.ToValidUTF8(hostile, ""))}},
	}
	(&screen{out: &out}).show([]discordtest.Shown{m}, func() string { return hostile })

	assert.Equal(t, 4, strings.Count(out.String(), "title"), "the text, the file's name, its content and the log")
	for _, control := range []string{"\x1b", "\x07", "\r", "\b", "\x9b", "\u202e", "\n  buttons"} {
		assert.NotContains(t, out.String(), control)
	}
}

func TestFlagsThatCannotBeMeantAreRefused(t *testing.T) {
	t.Parallel()
	for cause, args := range map[string][]string{
		"needs quotes":  {"-acp", "opencode", "acp"},
		"-acp is empty": {"-acp", ""},
		"not both":      {"-acp", "a", "-exec", "b"},
		"needs -acp":    {"-acp-mode", "plan"},
	} {
		_, err := parse(args)
		assert.ErrorContains(t, err, cause)
	}
}
