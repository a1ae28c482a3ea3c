//go:build unix

package acceptance

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

// makeRun returns what "make run" runs, in a checkout whose bin folder holds the test's binaries.
func (w *world) makeRun(settings ...string) *exec.Cmd {
	scripts := filepath.Join(must(os.MkdirTemp(w.home, "check out"))(w), "scripts")
	require.NoError(w, os.Mkdir(scripts, 0o700))
	require.NoError(w, os.Symlink(binDir, filepath.Join(scripts, "..", "bin")))
	require.NoError(w, os.Symlink(filepath.Join(must(launch.Root())(w), "scripts", "run.sh"), filepath.Join(scripts, "run.sh")))
	settings = append(settings, "DISCORD_API_URL="+w.discord.URL, "GORACE=atexit_sleep_ms=0")
	script := launch.Command(w.home, filepath.Join(scripts, "run.sh"), settings, "--port", "0")
	script.Dir = filepath.Dir(scripts)
	return script
}

// answersUnder runs the main job under the script, and stops it.
func (w *world) answersUnder(script *exec.Cmd) {
	script.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	w.worker = w.spawn(script)
	w.Cleanup(func() { // killing the script alone would leave its children
		select {
		case <-w.worker.Ended():
		default:
			_ = syscall.Kill(-w.worker.Pid, syscall.SIGKILL)
		}
	})
	w.await("gateway up")
	w.url = must(w.worker.URL(w.ctx))(w)
	hook := w.subscriber(dms).expect(w.eventID(w.discord.DM("PRIVATE question")))
	assert.Equal(w, "sent", w.reply(hook.EventID, "PRIVATE answer").Status)
	w.stop(w.worker)
}

func TestMakeRunWithNoSettingsStartsSetupOnlyOnATerminal(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	xdg := "XDG_CONFIG_HOME=" + filepath.Join(w.home, "xdg")
	refused := w.spawn(w.makeRun(xdg))
	assert.Equal(t, 78, refused.Exit(w.ctx))
	assert.Contains(t, refused.Log(), "no settings in "+filepath.Join(w.home, "xdg", "earshot"))
	assert.Contains(t, refused.Log(), "earshot-worker setup")

	k := w.atTerminal(w.makeRun(xdg, "DISCORD_TOKEN="+w.discord.Token))
	k.answer(guildPrompt, "\r")
	w.discord.DM(k.code())
	k.answer("[listen]: ", "\r")
	k.read("earshot-listen --server")
	k.read("server ready")
	_, url, _ := strings.Cut(strings.TrimSpace(k.read("\n")), "url=")
	if !strings.Contains(k.seen, "gateway up") {
		k.read("gateway up")
	}
	w.answersADM(url, filepath.Join(w.home, "xdg", "earshot", "server.env"))
	k.answer("", "\x03")
	assert.Zero(t, k.exit(), k.seen)
}

func TestMakeRunTakesSettingsFromTheEnvironmentAlone(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	w.answersUnder(w.makeRun(append(w.settings, "DISCORD_TOKEN="+w.discord.Token, "DISCORD_MCP_ACCESS_TOKEN="+bearer)...))
}

func TestMakeRunTakesUntidySettingsFilesLikeCleanOnes(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	untidy := func(lines ...string) string { return "\ufeff" + strings.Join(lines, "\r\n") }
	w.writeSettings("worker.env", untidy(
		`export DISCORD_TOKEN="Bot `+w.discord.Token+`"`,
		`# it's a comment`,
		``,
		`  DISCORD_EXPECTED_BOT_ID = `+w.discord.BotID+`  `,
		"export\tMCP_EVENTS_AUTHOR_ID='"+w.discord.AuthorID+"' # me",
		`MCP_EVENTS_GUILD_ID= # none`,
		`MCP_EVENTS_OWNER=Ada Lovelace # a name`,
		`MCP_EVENTS_STATE_DIR="$HOME/my state"`,
		`export MCP_EVENTS_SOCKET="$MCP_EVENTS_STATE_DIR/worker.sock"`,
		`MCP_EVENTS_ALLOW_INSECURE_LOCALHOST=Yes`,
	))
	w.writeSettings("server.env", untidy(
		`# the server`,
		`export DISCORD_MCP_ACCESS_TOKEN = '`+bearer+`'`,
		`MCP_EVENTS_OWNER="Ada Lovelace" # the "same" as the worker's`,
		`MCP_EVENTS_STATE_DIR=${HOME}/my state/`,
		``,
	))
	w.answersUnder(w.makeRun())
	assert.FileExists(t, filepath.Join(w.home, "my state", "earshot.sqlite"))
}
