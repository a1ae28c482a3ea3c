//go:build unix

package acceptance

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

// makeRun returns what "make run ARGS='--port 0'" runs.
func (w *world) makeRun(settings ...string) *exec.Cmd {
	settings = append(settings, "DISCORD_API_URL="+w.discord.URL, "GORACE=atexit_sleep_ms=0")
	return launch.Command(w.home, filepath.Join(binDir, "earshot"), settings, "up", "--port", "0")
}

// answersUnder runs the main job under an "earshot up" that has no agent, and stops it.
func (w *world) answersUnder(up *exec.Cmd) {
	w.worker = w.spawn(up)
	w.await("Earshot is ready")
	w.await("No agent is set", "earshot setup")
	w.url = must(w.worker.URL(w.ctx))(w)
	hook := w.subscriber(dms).expect(w.eventID(w.discord.DM("PRIVATE question")))
	assert.Equal(w, "sent", w.reply(hook.EventID, "PRIVATE answer").Status)
	w.stop(w.worker)
}

func TestMakeRunWithNoSettingsStartsSetupOnlyOnATerminal(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	xdg, token := "XDG_CONFIG_HOME="+filepath.Join(w.home, "xdg"), "DISCORD_TOKEN="+w.discord.Token
	refused := w.spawn(w.makeRun(xdg, token))
	assert.Equal(t, 78, refused.Exit(w.ctx))
	assert.Contains(t, refused.Log(), "no settings in "+filepath.Join(w.home, "xdg", "earshot"))
	assert.Contains(t, refused.Log(), "earshot setup")

	k := w.atTerminal(w.makeRun(xdg))
	k.answer(tokenPrompt, "\x03")
	assert.Equal(t, 1, k.exit(), k.seen)
	assert.Contains(t, k.seen, "nothing was started")

	k = w.atTerminal(w.makeRun(xdg, token))
	k.answer(guildPrompt, "\r")
	w.discord.DM(k.code())
	k.answer("]: ", "listen\r")
	k.read("Earshot is ready. The MCP server is at ")
	url := strings.TrimSpace(k.read("\n"))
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
