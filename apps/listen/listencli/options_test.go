//go:build unix

package listencli

import (
	"flag"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parse(args ...string) (options, error) {
	required := []string{"--server", "http://127.0.0.1:1/mcp", "--db", "db", "--event", "message.created"}
	return parseOptions("listen", append(required, args...), io.Discard)
}

func TestEachWrongCombinationIsNamed(t *testing.T) {
	for want, args := range map[string][]string{
		"give only one":                {"--acp", "a", "--exec", "b"},
		"--acp needs the agent's":      {"--acp", " "},
		"--acp-mode has no effect":     {"--exec", "a", "--acp-mode", "plan"},
		"--if-offered is for push":     {"--if-offered", "--listen", "127.0.0.1:8080"},
		"--chat needs an agent":        {"--chat"},
		"--transcribe has no effect":   {"--exec", "a", "--transcribe", "b"},
		"must be positive":             {"--acp", "a", "--exec-timeout", "0"},
		"--allow-author has no effect": {"--allow-author", "1"},
		"--dir has no effect":          {"--dir", "."},
		"--dir is empty":               {"--acp", "a", "--dir", ""},
		"does not exist":               {"--acp", "a", "--dir", "missing"},
		"is not a folder":              {"--acp", "a", "--dir", "options.go"},
		"no shell has replaced the ~":  {"--acp", "a", "--dir=~/work"},
		"--acp can answer only":        {"--acp", "a", "--event", "comment.created"},
		"--acp needs --allow-author":   {"--acp", "a", "--event", "message.mentioned"},
		"--acp is followed by a flag":  {"--acp", "gemini", "--acp", "--dir=."},
		"--exec is followed by a flag": {"--exec", "--chat"},
		"the unit s, m or h":           {"--acp", "a", "--exec-timeout", "30"},
		"needs quotes":                 {"--acp", "gemini", "acp"},
	} {
		_, err := parse(args...)
		assert.ErrorContains(t, err, want, args)
	}
}

func TestEventsAddUpAndACPImpliesChat(t *testing.T) {
	o, err := parse("--event", " message.mentioned, message.created,", "--acp", "a", "--allow-author", "1")
	require.NoError(t, err)
	assert.Equal(t, []string{"message.created", "message.mentioned"}, o.source.Events)
	assert.True(t, o.chat)
	assert.Zero(t, o.timeout, "the runner has a default for each mode")
	here, err := os.Getwd()
	require.NoError(t, err)
	assert.Equal(t, here, o.dir)
}

func TestTheHelpAndTheManualNameEveryFlag(t *testing.T) {
	var help strings.Builder
	_, err := parseOptions("mine", []string{"--help"}, &help)
	require.ErrorIs(t, err, flag.ErrHelp)
	assert.Contains(t, help.String(), "Usage: mine --server")
	manual, err := os.ReadFile("../../../docs/listen.md")
	require.NoError(t, err)
	new(options).flags().VisitAll(func(f *flag.Flag) {
		assert.Contains(t, help.String(), "  -"+f.Name)
		assert.Regexp(t, "\\| `--"+f.Name+"[ `]", string(manual))
	})
}
