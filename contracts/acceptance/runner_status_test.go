package acceptance

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

type statusOfUp struct {
	Up *struct {
		URL   string
		Parts []struct {
			Name          string
			PID, Restarts int
			Ready         bool
			LastExit      string `json:"last_exit"`
		}
	}
	Agent *struct {
		Kind, Dir, Problem string
		Running            bool
	}
}

// installed has settings files as setup leaves them, but for agent.env.
func installed(t *testing.T) *world {
	w := newWorld(t, "MCP_EVENTS_FEATURES=all")
	shared := strings.Join(w.settings, "\n")
	w.fileWithMode(".config/earshot/worker.env",
		shared+"\nDISCORD_TOKEN="+w.discord.Token+"\nMCP_EVENTS_DATABASE_URL='"+w.database+"'", 0o600)
	w.fileWithMode(".config/earshot/server.env", shared+"\nDISCORD_MCP_ACCESS_TOKEN="+bearer, 0o600)
	require.NoError(t, os.Mkdir(filepath.Join(w.home, "work"), 0o700))
	return w
}

func (w *world) withAgent(lines ...string) string {
	return w.fileWithMode(".config/earshot/agent.env",
		strings.Join(slices.Concat([]string{"EARSHOT_AGENT_DIR=~/work"}, lines), "\n"), 0o600)
}

// fromFiles returns earshot with the settings files alone, and with the user's own programs first on the PATH if asked.
func (w *world) fromFiles(ownPrograms bool, args ...string) *exec.Cmd {
	path := "PATH=/usr/bin:/bin"
	if ownPrograms {
		path = "PATH=" + filepath.Join(w.home, "bin") + ":/usr/bin:/bin"
	}
	return launch.Command(w.home, filepath.Join(binDir, "earshot"), []string{path, "GORACE=atexit_sleep_ms=0"}, args...)
}

func (w *world) diagnoseFiles() diagnosis {
	return w.diagnoseBy(w.fromFiles(false, "doctor", "--json"))
}

func (w *world) statusOfUp() (s statusOfUp, text string) {
	_, out := w.examine(w.fromFiles(false, "status", "--json"))
	_, text = w.examine(w.fromFiles(false, "status"))
	return decode[statusOfUp](w, []byte(out)), text
}

func TestDoctorChecksTheAgentWithoutStartingIt(t *testing.T) {
	w := installed(t)
	for _, f := range w.diagnoseFiles().Findings {
		assert.NotRegexp(t, "^(agent|up|transcriber)", f.Check)
	}

	w.fileWithMode("work/agent", "#!/bin/sh\ntouch \"$HOME/started\"\n", 0o700)
	w.fileWithMode("work/plain", "", 0o600)
	w.fileWithMode("work/script", "#!/usr/bin/env no-such-node\n", 0o700)
	for _, c := range []struct{ settings, level, want string }{
		{"EXEC=KEY=PRIVATE ./agent PRIVATE", "ok", "agent program: .*/work/agent"},
		{"EXEC=cd sub && ./agent", "ok", "agent program: not checked"},
		{"EXEC=cat", "note", "up: an agent is set, but earshot up is not running.*earshot service install"},
		{"APC=cat", "note", "agent settings: EARSHOT_AGENT_APC in .*agent.env is not a setting"},
		{"EXEC=cat|DIR=~/.config", "note", "agent folder: .* holds Earshot's settings"},
		{"EXEC=cat|DIR=~/", "note", "agent folder: .* your home folder"},
		{"ACP=codex-acp PRIVATE", "failure", "codex-acp is not on the PATH => run npm install -g @agentclientprotocol/codex-acp"},
		{"EXEC=./plain", "failure", "agent program: .*chmod"},
		{"EXEC=./script", "failure", "a script for no-such-node"},
		{"EXEC=cat|TRANSCRIBE=no-such-whisper -", "failure", "transcriber: no-such-whisper is not on the PATH"},
		{"EXEC=cat|DIR=~/gone", "failure", "agent folder: .*gone does not exist"},
		{"EXEC=cat|ACP=cat", "failure", "agent settings: .*keep one => edit .*agent.env, or run earshot setup"},
	} {
		w.withAgent("EARSHOT_AGENT_" + strings.ReplaceAll(c.settings, "|", "\nEARSHOT_AGENT_"))
		d := w.diagnoseFiles()
		assert.Regexp(t, c.want, d.text(c.level))
		assert.Equal(t, c.level == "failure", d.Failures == 1, d.text("failure"))
	}

	require.NoError(t, os.Chmod(w.withAgent("EARSHOT_AGENT_ACP=cat"), 0o666))
	d := w.diagnose("MCP_EVENTS_FEATURES=media,updates")
	assert.Regexp(t, "agent.env has mode 0666", d.text("failure"))
	assert.Regexp(t, "agent features: .* lacks ask", d.text("note"))
	assert.NoFileExists(t, filepath.Join(w.home, "started"))
	assert.NoDirExists(t, w.stateDir)
}

func TestDoctorAndStatusFollowARunningUp(t *testing.T) {
	w := installed(t)
	w.fileWithMode("bin/own-agent", "#!/bin/sh\ncat\n", 0o700)
	w.withAgent("EARSHOT_AGENT_EXEC=own-agent PRIVATE", "OPENAI_API_KEY=PRIVATE")
	up := w.spawn(w.fromFiles(true, "up", "--port", "0"))
	must(up.Await(w.ctx, "OPENAI_API_KEY in", "the agent does not get it"))(t)
	must(up.Await(w.ctx, "Earshot is ready"))(t)

	s, text := w.statusOfUp()
	require.NotNil(t, s.Up)
	require.Len(t, s.Up.Parts, 3)
	assert.True(t, s.Agent.Running)
	assert.Regexp(t, `(?s)Up .*`+s.Up.URL+`.*worker +ready.*server +ready.*runner +ready.*Agent +exec, in \S+/work`, text)
	d := w.diagnoseFiles()
	assert.Empty(t, d.at("failure"))
	for _, want := range []string{"/bin/own-agent", "up runner: it is ready", s.Up.URL + ", and takes the secret"} {
		assert.Contains(t, d.text("ok"), want)
	}

	w.fileWithMode(".config/earshot/server.env", strings.Join(w.settings, "\n")+"\nDISCORD_MCP_ACCESS_TOKEN=x"+bearer, 0o600)
	assert.Contains(t, w.diagnoseFiles().text("failure"), "refuses the DISCORD_MCP_ACCESS_TOKEN")

	require.NoError(t, syscall.Kill(s.Up.Parts[2].PID, syscall.SIGKILL))
	for !s.Up.Parts[2].Ready || s.Up.Parts[2].Restarts == 0 {
		require.NoError(t, w.ctx.Err())
		s, _ = w.statusOfUp()
	}
	assert.Equal(t, "signal: killed", s.Up.Parts[2].LastExit)
	assert.Contains(t, w.diagnoseFiles().text("note"), "up runner: it is ready, but has ended before (restarts: 1,")

	w.stop(up)
	s, text = w.statusOfUp()
	assert.Nil(t, s.Up)
	assert.False(t, s.Agent.Running)
	assert.Contains(t, text, "set, but nothing runs it; run `earshot up`")
}

func TestAnAgentSetAfterUpBeganIsSaidToAnswerNothing(t *testing.T) {
	w := installed(t)
	up := w.spawn(w.fromFiles(false, "up", "--port", "0"))
	must(up.Await(w.ctx, "Earshot is ready"))(t)
	s, _ := w.statusOfUp()
	assert.Nil(t, s.Agent)
	assert.Empty(t, w.diagnoseFiles().at("failure"))

	w.withAgent("EARSHOT_AGENT_EXEC=cat")
	assert.Regexp(t, "started without one.*restart earshot up", w.diagnoseFiles().text("failure"))
	_, text := w.statusOfUp()
	assert.Contains(t, text, "was started without it")

	w.withAgent("EARSHOT_AGENT_EXEC=--chat")
	s, _ = w.statusOfUp()
	assert.Contains(t, s.Agent.Problem, "EARSHOT_AGENT_EXEC must begin with a program")
	w.stop(up)
}
