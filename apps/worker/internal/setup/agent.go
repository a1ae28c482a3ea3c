//go:build unix

package setup

import (
	"context"
	"errors"
	"os/exec"
	"strings"

	"github.com/earshot-mcp/earshot/apps/internal/settings"
)

// agent is a shell command, and the setting that holds it: settings.AgentACP or settings.AgentExec.
type agent struct{ setting, command string }

func (a agent) set() bool { return a.command != "" }

// agent returns the agent that the flags name, if they do.
func (o Options) agent() (a agent, err error) {
	switch {
	case o.ACP != nil && o.Exec != nil:
		return a, errors.New("--acp and --exec each name the agent; give only one")
	case o.ACP != nil:
		a = agent{settings.AgentACP, strings.TrimSpace(*o.ACP)}
	case o.Exec != nil:
		a = agent{settings.AgentExec, strings.TrimSpace(*o.Exec)}
	default:
		return a, nil
	}
	if o.Host != "" {
		return a, errors.New("--host is an alternative to --acp and --exec; give only one")
	}
	return a, a.check()
}

func (a agent) check() error {
	if !a.set() || strings.HasPrefix(a.command, "-") {
		return errors.New("the agent's command must begin with a program, as in claude-agent-acp or gemini --acp")
	}
	_, err := (&file{values: map[string]string{a.setting: a.command}}).text()
	return err
}

// presentAgent returns the agent in agent.env. If that names two, it returns neither, and twice is true.
func (f folder) presentAgent() (a agent, twice bool) {
	overACP, plain := f.agent.get(settings.AgentACP), f.agent.get(settings.AgentExec)
	switch {
	case overACP != "" && plain != "":
		return agent{}, true
	case overACP != "":
		return agent{settings.AgentACP, overACP}, false
	}
	return agent{settings.AgentExec, plain}, false
}

// setAgent replaces the agent, or with the zero agent retires it. The settings that suit any agent stay.
func (f folder) setAgent(a agent, dir string) {
	values := f.agent.values
	if present, _ := f.presentAgent(); present != a { // another agent has other modes
		values[settings.AgentMode] = ""
	}
	values[settings.AgentACP], values[settings.AgentExec] = "", ""
	if a.set() {
		values[a.setting], values[settings.AgentDir] = a.command, dir
	}
}

// askCommand returns the zero agent if the user would rather choose again.
func askCommand(ctx context.Context, c *console, setting string) (agent, error) {
	c.say("Type it as you would in a shell. It runs in the agent's folder.")
	for {
		command, err := c.ask(ctx, "Command (Enter goes back): ")
		if err != nil || command == "" {
			return agent{}, err
		}
		a := agent{setting, command}
		if err = a.check(); err == nil {
			return a, nil
		}
		c.say("No luck: %v.", err)
	}
}

// onPath only looks. Running an agent could open a login, or spend the user's money.
func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// warn says what the agent can do, and whether its program seems to be missing. It never quotes the command,
// which may hold a key.
func (a agent) warn(c *console) {
	c.say("")
	c.say("Whoever can write as you in Discord can have this agent read files and run commands on this machine, as you.")
	switch {
	case a.setting == settings.AgentExec:
		c.say("A plain command never asks before it acts.")
	case strings.Contains(a.command, "codex"):
		c.say("Codex edits files and runs commands in its folder unasked, and can read any file of yours, the bot token too.")
	}
	program, _, _ := strings.Cut(a.command, " ")
	switch {
	case strings.HasPrefix(program, "./") || strings.HasPrefix(program, "../"):
		c.say("Note: the command runs in the agent's folder, so its relative path begins there.")
	case plainWord.MatchString(program) && !strings.Contains(program, "=") && !onPath(program):
		c.say("Note: the command's first word is not a program on the PATH. Install it before you write to the bot.")
	}
}
