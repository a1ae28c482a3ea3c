//go:build unix

package service

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// carried is all that the service gets of this shell: where programs, Earshot's settings and the agents' logins are.
var carried = strings.Fields(`HOME PATH LANG XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_CACHE_HOME
	CLAUDE_CONFIG_DIR CODEX_HOME`)

// missed is what an agent or the worker may well depend on, but a file that anybody can read must not hold.
var missed = strings.Fields(`ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN OPENAI_API_KEY CODEX_API_KEY
	GEMINI_API_KEY GOOGLE_API_KEY HTTPS_PROXY https_proxy`)

// builtByGoRun matches the two places of such a binary: a temporary folder and the build cache.
var builtByGoRun = regexp.MustCompile(`/go-build\d+/b\d+/exe/|/[0-9a-f]{2}/[0-9a-f]{64}-d/`)

// job is what the service runs.
type job struct {
	command     []string
	environment []variable
}

type variable struct{ name, value string }

func newJob(command ...string) (job, error) {
	if builtByGoRun.MatchString(command[0]) {
		return job{}, errors.New("`go run` built this binary, and Go will delete it; " +
			"run `make install`, and then `earshot service install`")
	}
	for _, word := range command {
		if err := checkText(fmt.Sprintf("%q", word), word); err != nil {
			return job{}, err
		}
	}
	j := job{command: command}
	for _, name := range carried {
		value := os.Getenv(name)
		if err := checkText(name, value); err != nil {
			return job{}, err
		}
		if value != "" {
			j.environment = append(j.environment, variable{name, value})
		}
	}
	return j, nil
}

// checkText refuses what a unit or a plist cannot hold.
func checkText(what, text string) error {
	unfit := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Noncharacter_Code_Point) }
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unfit) {
		return fmt.Errorf("%s has a line break or something else that is not text, which a service file cannot hold", what)
	}
	return nil
}

func leftBehind() []string {
	return slices.DeleteFunc(slices.Clone(missed), func(name string) bool { return os.Getenv(name) == "" })
}
