package settings

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

// The settings of agent.env.
const (
	AgentACP        = "EARSHOT_AGENT_ACP"
	AgentExec       = "EARSHOT_AGENT_EXEC"
	AgentDir        = "EARSHOT_AGENT_DIR"
	AgentMode       = "EARSHOT_AGENT_MODE"
	AgentTranscribe = "EARSHOT_AGENT_TRANSCRIBE"
	AgentTimeout    = "EARSHOT_AGENT_TIMEOUT"
	AgentAuthorIDs  = "EARSHOT_AGENT_AUTHOR_IDS"
)

var agentSettings = []string{AgentACP, AgentExec, AgentDir, AgentMode, AgentTranscribe, AgentTimeout, AgentAuthorIDs}

// IsCommand reports whether a setting is a shell command, which [Parse] takes as it was typed.
func IsCommand(name string) bool {
	return name == AgentACP || name == AgentExec || name == AgentTranscribe
}

// Agent is the agent that `earshot up` runs. Each field is one of the runner's flags.
type Agent struct {
	ACP, Exec  string // shell commands, of which at most one is set
	Dir        string // an absolute path
	Mode       string
	Transcribe string
	Timeout    time.Duration // of one turn; zero leaves it to the runner
	Authors    []message.ID  // may be empty
}

// Set reports whether there is an agent.
func (a Agent) Set() bool { return a.ACP != "" || a.Exec != "" }

// Agent reads agent.env's settings. With no command there is no agent, and the others are not looked at.
func (r *Reader) Agent() Agent {
	a := Agent{ACP: r.command(AgentACP), Exec: r.command(AgentExec)}
	// A command in the environment replaces the file's agent, of whichever kind that is.
	switch acpWins, execWins := fromEnvironment(AgentACP) != "", fromEnvironment(AgentExec) != ""; {
	case !a.Set():
		return a
	case acpWins && !execWins:
		a.Exec = ""
	case execWins && !acpWins:
		a.ACP = ""
	case a.ACP != "" && a.Exec != "":
		r.Wrong(AgentACP, "is set together with %s; keep one", AgentExec)
	}
	r.Require(AgentDir, "the folder in which the agent works")
	a.Dir = r.absolute(AgentDir)
	a.Transcribe, a.Authors = r.command(AgentTranscribe), r.IDs(AgentAuthorIDs)
	a.Timeout = r.Duration(AgentTimeout, 0, time.Second)
	switch mode := r.Text(AgentMode); {
	case a.ACP != "":
		a.Mode = mode
	case mode != "" && r.Text(AgentACP) == "":
		r.Wrong(AgentMode, "is only for an agent in %s; remove it", AgentACP)
	}
	return a
}

// AgentStrays describes each line that seems meant for the agent and does not reach it: a misspelt or foreign name in
// r, which reads agent.env, and an agent's setting in the files of the other programs.
func (r *Reader) AgentStrays(others ...*Reader) (strays []string) {
	for _, name := range slices.Sorted(maps.Keys(r.file)) {
		// What is not in capitals may be a piece of a pasted secret.
		ours := strings.HasPrefix(strings.ToUpper(name), "EARSHOT")
		if !slices.Contains(known, name) && (ours || name == strings.ToUpper(name)) {
			strays = append(strays, fmt.Sprintf("%s in %s is not a setting, and the agent does not get it", name, r.path))
		}
	}
	for _, other := range others {
		for _, name := range agentSettings {
			if other.file[name] != "" && other.file[name] != r.file[name] {
				strays = append(strays, fmt.Sprintf("%s in %s has no effect; it belongs in agent.env", name, other.path))
			}
		}
	}
	return strays
}

func (r *Reader) command(name string) string {
	command := r.Text(name)
	if strings.HasPrefix(command, "-") {
		r.Wrong(name, "must begin with a program, not with a flag")
	}
	return command
}
