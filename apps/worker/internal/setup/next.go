//go:build unix

package setup

import (
	_ "embed"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/apps/internal/upstate"
)

const usualAddress = "127.0.0.1:3000"

//go:embed next.tmpl
var nextTemplate string

// steps is what next.tmpl is filled with. It names the files of secrets and of the agent's command, never those.
type steps struct {
	Host, PublicURL, Address          string
	Starting                          bool   // earshot up is waiting for setup to end
	Running                           bool   // with the settings from before
	Up                                bool   // earshot up exists, and finds these settings
	Self                              string // the command of this program
	Worker, Server, Listen            string // the commands of the parts
	WorkerFile, ServerFile, AgentFile string
	Elsewhere                         bool     // the parts must be told where their files are
	Channel                           []string // the server's program and arguments
	Agent                             agentFlags
}

// agentFlags is what the runner needs when it is started by hand.
type agentFlags struct {
	ACP, Mode, Transcribe, Timeout, Mentions bool
	DB                                       string
}

// isOneBinary reports whether setup runs in earshot, and not in earshot-worker or somebody's own worker.
func isOneBinary() bool {
	name, _, _ := strings.Cut(program.Name(), " ")
	return name == "earshot"
}

// address returns where a client on this machine reaches the server that earshot up will start.
func address(listen string) string {
	host, port, err := net.SplitHostPort(listen)
	if err != nil {
		return usualAddress
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if port == "0" {
		port = "PORT"
	}
	return net.JoinHostPort(host, port)
}

// nextSteps says how to start Earshot and connect the host.
func (ch choice) nextSteps(f folder, starting, running bool) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	s := steps{
		Host: ch.name, PublicURL: ch.publicURL, Address: ch.address, Starting: starting, Running: running,
		WorkerFile: f.worker.path, ServerFile: f.server.path, AgentFile: f.agent.path, Elsewhere: f.dir != settings.Dir(),
		Agent: agentFlags{
			ACP: ch.agent.setting == settings.AgentACP, Mode: f.agent.get(settings.AgentMode) != "",
			Transcribe: f.agent.get(settings.AgentTranscribe) != "",
			Timeout:    f.agent.get(settings.AgentTimeout) != "",
			Mentions:   f.worker.id(guildID) != 0 && f.agent.get(settings.AgentAuthorIDs) != "",
			DB:         filepath.Join(f.worker.values[stateDir], upstate.RunnerFile),
		},
	}
	s.Self, s.Up = typed(self), isOneBinary() && !s.Elsewhere
	if isOneBinary() {
		s.Worker, s.Server, s.Listen, s.Channel = s.Self+" worker", s.Self+" server", s.Self+" listen", []string{self, "server"}
	} else {
		server := filepath.Join(filepath.Dir(self), "earshot-server")
		s.Worker, s.Server, s.Channel = s.Self, typed(server), []string{server}
		s.Listen = typed(filepath.Join(filepath.Dir(self), "earshot-listen"))
	}
	var text strings.Builder
	page := template.Must(template.New("").Funcs(template.FuncMap{"shell": shellWord, "json": jsonString}).Parse(nextTemplate))
	err = page.Execute(&text, s)
	return strings.TrimSpace(text.String()), err
}

// typed returns a program as the user would type it: by its name, unless the PATH would not lead to it.
func typed(path string) string {
	name := filepath.Base(path)
	if found, _ := exec.LookPath(name); sameFile(found, path) || !exists(path) {
		return shellWord(name)
	}
	return shellWord(path)
}

func jsonString(text string) (string, error) {
	quoted, err := json.Marshal(text)
	return string(quoted), err
}
