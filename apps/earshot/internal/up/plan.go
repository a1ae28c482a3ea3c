//go:build unix

package up

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/apps/internal/upstate"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

const bearerVariable = "DISCORD_MCP_ACCESS_TOKEN"

// plan is the few settings that starting the parts takes. Each part reads and checks its own.
type plan struct {
	link       settings.Link
	serverFile string
	agent      settings.Agent
	strays     []string // lines in the files that do not reach the agent
	token      string   // only to keep it from the other parts
}

func readPlan(serverFile string) (plan, error) {
	worker, workerErr := settings.Load("", "worker.env")
	server, serverErr := settings.Load(serverFile, "server.env")
	agent, agentErr := settings.Load("", "agent.env")
	if err := cmp.Or(workerErr, serverErr, agentErr); err != nil {
		return plan{}, err
	}
	worker.Require("MCP_EVENTS_AUTHOR_ID", "the id of the Discord user whose DMs count")
	worker.Require("MCP_EVENTS_OWNER", "any name for yourself, the same as on the server")
	worker.Require("MCP_EVENTS_STATE_DIR", "a private folder for the store, such as ~/.local/state/earshot")
	p := plan{link: worker.Link(), serverFile: serverFile, agent: agent.Agent()}
	p.strays, p.token = agent.AgentStrays(worker, server), worker.Text("DISCORD_TOKEN")
	if author := worker.ID("MCP_EVENTS_AUTHOR_ID"); len(p.agent.Authors) == 0 {
		p.agent.Authors = []message.ID{author}
	}
	// A server that cannot reach the worker would run, and never offer an event.
	link := server.Link()
	if link.Owner != p.link.Owner {
		server.Wrong("MCP_EVENTS_OWNER", "must be the same as on the worker")
	}
	if link.Socket != p.link.Socket {
		server.Wrong("MCP_EVENTS_STATE_DIR", "must be the same as on the worker, or MCP_EVENTS_SOCKET must name its socket")
	}
	if info, err := os.Stat(p.agent.Dir); filepath.IsAbs(p.agent.Dir) && (err != nil || !info.IsDir()) {
		agent.Wrong(settings.AgentDir, "is not a folder that can be reached; make it, or name another")
	}
	return p, cmp.Or(worker.Err(), server.Err(), agent.Err())
}

// parts returns their names, in the order in which they depend on each other.
func (p plan) parts() []string {
	if p.agent.Set() {
		return []string{upstate.Worker, upstate.Server, upstate.Runner}
	}
	return []string{upstate.Worker, upstate.Server}
}

func (p plan) greeting(url string) []string {
	if p.agent.Set() {
		return []string{"Earshot is ready. Send your bot a DM, and your agent answers. The MCP server is at " + url}
	}
	return []string{
		`No agent is set, so only an MCP host of your own can answer. To choose one, run "earshot setup" and start again.`,
		"Earshot is ready. The MCP server is at " + url,
	}
}

func (p plan) serverArgs() []string {
	return append([]string{"server", "serve", "--http"}, flag("env-file", p.serverFile)...)
}

func (p plan) runnerArgs(url string) []string {
	args := slices.Concat(
		[]string{"listen", "--chat", "--if-offered", "--event=" + tool.DMEvent + "," + tool.MentionEvent},
		flag("server", url), flag("db", filepath.Join(p.link.StateDir, upstate.RunnerFile)),
		flag("acp", p.agent.ACP), flag("acp-mode", p.agent.Mode), flag("exec", p.agent.Exec),
		flag("dir", p.agent.Dir), flag("transcribe", p.agent.Transcribe))
	if p.agent.Timeout != 0 {
		args = append(args, flag("exec-timeout", p.agent.Timeout.String())...)
	}
	for _, author := range p.agent.Authors {
		args = append(args, flag("allow-author", author.String())...)
	}
	return args
}

func flag(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{"--" + name + "=" + value}
}

// environmentOf gives each part its own secrets and no others. The runner's is the one that the server accepts.
func (p plan) environmentOf(part string, ours []string, bearer string) []string {
	isBearer := func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.TrimSuffix(name, "_FILE") == bearerVariable
	}
	// The shell may have the token under a name of its own, as when worker.env says DISCORD_TOKEN=$BOT_TOKEN.
	harmless := slices.DeleteFunc(settings.WithoutSecrets(ours), func(variable string) bool {
		_, value, _ := strings.Cut(variable, "=")
		return p.token != "" && bare(value) == bare(p.token)
	})
	switch part {
	case upstate.Worker:
		return slices.DeleteFunc(slices.Clone(ours), isBearer)
	case upstate.Server:
		bearers := slices.DeleteFunc(slices.Clone(ours), func(variable string) bool { return !isBearer(variable) })
		return append(harmless, bearers...)
	}
	return append(harmless, bearerVariable+"="+bearer)
}

func bare(token string) string {
	return strings.TrimPrefix(strings.TrimSpace(token), "Bot ")
}
