//go:build unix

package acp

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

// KnownAgent is an agent that this package can make ask before it acts.
type KnownAgent struct {
	Name    string
	Program string // what to look for on the PATH
	Command string // for Config.Command
	Package string // the npm package that has Program
	Host    string // the agent's own command line, where one logs in
}

// Known lists the agents that are recognised, by their command or by the name that they give.
func Known() []KnownAgent {
	var known []KnownAgent
	for _, p := range profiles {
		known = append(known, p.KnownAgent)
	}
	return known
}

// profile is how one agent is made to ask. The zero profile is any other agent.
type profile struct {
	KnownAgent
	says            string // its name in initialize, in lower case and without an npm scope
	mode            string
	asks            string // when it asks in that mode, if not before every act
	variable, value string // for an agent that has no such mode
}

var profiles = []profile{
	{
		KnownAgent: KnownAgent{
			Name: "Claude Code", Program: "claude-agent-acp", Command: "claude-agent-acp",
			Package: "@agentclientprotocol/claude-agent-acp", Host: "claude",
		},
		says: "claude-agent-acp", mode: "default",
	},
	{
		KnownAgent: KnownAgent{
			Name: "Codex", Program: "codex-acp", Command: "codex-acp",
			Package: "@agentclientprotocol/codex-acp", Host: "codex",
		},
		says: "codex-acp", mode: "workspace-write",
		asks: "only to go beyond its folder: inside it, it edits and runs commands unasked",
	},
	{
		KnownAgent: KnownAgent{
			Name: "Gemini CLI", Program: "gemini", Command: "gemini --acp", Package: "@google/gemini-cli", Host: "gemini",
		},
		says: "gemini-cli", mode: "default",
	},
	{
		KnownAgent: KnownAgent{
			Name: "OpenCode", Program: "opencode", Command: "opencode acp", Package: "opencode-ai", Host: "opencode",
		},
		says: "opencode", variable: "OPENCODE_PERMISSION", value: `{"bash":"ask","edit":"ask","webfetch":"ask"}`,
	},
}

// byName finds the agent that gives this name in initialize, whatever script has started it.
func byName(name string) profile {
	for _, p := range profiles {
		if strings.EqualFold(path.Base(name), p.says) || strings.EqualFold(name, p.Name) {
			return p
		}
	}
	return profile{}
}

// byCommand finds the agent whose program or package is a word of the command, with the arguments that it needs.
func byCommand(command string) profile {
	for part := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(";&|\n", r) }) {
		words := strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(part))
		for i, word := range words {
			name, _, _ := strings.Cut(path.Base(word), "@") // npx takes a version
			for _, p := range profiles {
				_, argument, needed := strings.Cut(p.Command, " ")
				named := name == p.Program || name == path.Base(p.Package)
				if named && (!needed || slices.Contains(words[i+1:], argument)) {
					return p
				}
			}
		}
	}
	return profile{}
}

// needsVariable reports whether the agent asks only with a variable that the user has not set.
func (p profile) needsVariable(env []string) bool {
	return p.variable != "" && !slices.ContainsFunc(env, func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return name == p.variable && value != ""
	})
}

func (p profile) environment(env []string) []string {
	if !p.needsVariable(env) {
		return env
	}
	return append(slices.Clip(env), p.variable+"="+p.value)
}

// describe never quotes the command, which may hold a key.
func (p profile) describe(config Config) string {
	line := "An ACP agent"
	if p.Name != "" {
		line = p.Name + " over ACP"
	}
	mode := cmp.Or(config.Mode, p.mode)
	if mode != "" {
		line += fmt.Sprintf(", in mode %q", mode)
	}
	switch {
	case p.needsVariable(config.Env):
		return line + ", with " + p.variable + " set so that it asks before it acts."
	case p.variable != "":
		return line + ". Your own " + p.variable + " decides whether it asks before it acts."
	case mode == "":
		return line + ". No mode is set, so its own default applies, and it may act without asking."
	case mode != p.mode:
		return line + ". That mode decides whether it asks before it acts."
	}
	return line + ", in which it asks " + cmp.Or(p.asks, "before it acts") + "."
}
