//go:build unix

package doctor

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheProgramOfACommandIsItsFirstWordThatRuns(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	for command, want := range map[string]string{
		"gemini --acp":                   "gemini",
		"  cat|wc":                       "cat",
		`KEY="a \" b" N=1 exec agent -x`: "agent",
		"env KEY='a b' agent":            "agent",
		`"/my tools/agent" go`:           "/my tools/agent",
		`./my\ agent`:                    "./my agent",
		"~/bin/agent":                    "/home/me/bin/agent",
		`"$HOME"/bin/agent`:              "/home/me/bin/agent",
		"KEY=$(pass show key) agent":     "",
		"KEY=`pass show key` agent":      "",
		"PATH=/opt/bin agent":            "",
		"env -i agent":                   "",
		"$AGENT go":                      "",
		"(agent)":                        "",
		"f() { agent; }; f":              "",
	} {
		name, plain := programOf(command)
		assert.Equal(t, want, name, command)
		assert.Equal(t, want != "", plain, command)
	}
}
