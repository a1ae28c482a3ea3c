//go:build unix

package acceptance

import (
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

const (
	tokenPrompt = "Bot token (not shown): "
	guildPrompt = "r to look again [0]: "
)

// unconfigured returns a command that has the settings given, and none of the world's.
func (w *world) unconfigured(app string, settings []string, args ...string) *exec.Cmd {
	command := launch.Command(w.home, filepath.Join(binDir, "earshot-"+app), append(settings, "GORACE=atexit_sleep_ms=0"), args...)
	command.Dir = w.home // a path that comes out relative must not land in the checkout
	return command
}

func (w *world) setupCommand(settings []string, args ...string) *exec.Cmd {
	return w.unconfigured("worker", append(settings, "DISCORD_API_URL="+w.discord.URL), append([]string{"setup"}, args...)...)
}

// scriptedSetup returns the exit code and both outputs.
func (w *world) scriptedSetup(stdin string, settings []string, args ...string) (code int, stdout, stderr string) {
	var out strings.Builder
	command := w.setupCommand(settings, args...)
	command.Stdin, command.Stdout = strings.NewReader(stdin), &out
	p := w.spawn(command)
	code = p.Exit(w.ctx)
	assert.NotContains(w, out.String(), w.discord.Token)
	return code, out.String(), p.Log()
}

func (w *world) settingsPath(name string) string {
	return filepath.Join(w.home, ".config", "earshot", name)
}

func (w *world) writeSettings(name, text string) {
	require.NoError(w, os.MkdirAll(w.settingsPath(""), 0o700))
	require.NoError(w, os.WriteFile(w.settingsPath(name), []byte(text), 0o644))
}

// sourced returns a setting as a shell reads it from a file.
func (w *world) sourced(path, name string) string {
	return string(must(launch.Command(w.home, "sh", nil, "-c", `. "$0" && printf %s "$`+name+`"`, path).Output())(w))
}

// answersADM runs the main job on a server whose bearer secret is in a file that setup wrote.
func (w *world) answersADM(url, serverFile string) {
	w.Helper()
	listen := w.spawn(w.unconfigured("listen", []string{"DISCORD_MCP_ACCESS_TOKEN=" + w.sourced(serverFile, "DISCORD_MCP_ACCESS_TOKEN")},
		"--server", url, "--event", dms, "--db", filepath.Join(w.home, "listen.sqlite"), "--exec", "tr a-z A-Z"))
	must(listen.Await(w.ctx, "subscribed"))(w)
	dm := w.discord.DM("hello")
	assert.Equal(w, "HELLO", must(w.discord.WaitReplies(w.ctx, dm.ID, 1))(w)[0].Text)
	assert.Len(w, w.discord.BotMessages(""), 1)
}

func TestSetupOnATerminalWritesFilesThatRunTheMainJob(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	d := w.discord
	d.Fail(discordtest.GetApplication, 1, discordtest.Fault{Status: http.StatusOK, Body: `{"id":"4242"}`})
	d.Fail(discordtest.GetMyGuilds, 1, discordtest.Fault{Status: http.StatusOK, Body: `[]`})
	d.Fail(discordtest.GetMyGuilds, 1, discordtest.RateLimited(1e6, false))
	k := w.atTerminal(w.setupCommand(nil))

	k.answer(tokenPrompt, "PRIVATE-wrong\r")
	assert.Contains(t, k.answer(tokenPrompt, " Bot "+d.Token+"\r"), "refused")
	assert.Contains(t, k.answer("type 0 to go on: ", "\r"), "authorize?client_id=4242&scope=bot&permissions=274878024768\r\n")
	k.read(guildPrompt)
	invited := d.AddGuild("new\x1b[2J")
	k.answer("", "r\r")
	assert.Contains(t, k.answer(guildPrompt, "2\r"), `2  new\x1b[2J (`+invited)

	code, stranger := k.code(), d.AddUser("stranger")
	assert.Regexp(t, `^\d{8}$`, code)
	robot := d.AddBot("robot")
	for _, ignored := range []discordtest.Post{
		{ChannelID: d.DMChannel(stranger), AuthorID: stranger, Text: "PRIVATE " + code},
		{ChannelID: d.DMChannel(stranger), AuthorID: stranger, Text: code[1:]},
		{ChannelID: d.AddGroupDM(stranger), AuthorID: stranger, Text: code, OmitChannelType: true},
		{ChannelID: d.DMChannel(robot), AuthorID: robot, Text: code},
	} {
		d.Post(ignored)
	}
	d.Post(discordtest.Post{Text: code + " ", OmitChannelType: true})
	d.Post(discordtest.Post{ChannelID: d.DMChannel(stranger), AuthorID: stranger, Text: code})
	k.answer("[listen]: ", "1\r")
	k.answer("Public URL: ", "http://earshot.example\r")
	assert.Contains(t, k.answer("Public URL: ", "https://Earshot.example/mcp\r"), "must start with https://")
	require.Zero(t, k.exit(), k.seen)

	workerFile, serverFile := w.settingsPath("worker.env"), w.settingsPath("server.env")
	assert.Contains(t, k.seen, "https://earshot.example/mcp with OAuth")
	for _, private := range []string{"PRIVATE", w.sourced(serverFile, "DISCORD_MCP_ACCESS_TOKEN"), w.sourced(workerFile, "MCP_EVENTS_ENCRYPTION_KEY")} {
		assert.NotContains(t, k.seen, private)
	}
	assert.Equal(t, invited, w.sourced(workerFile, "MCP_EVENTS_GUILD_ID"))
	assert.Empty(t, w.sourced(serverFile, "DISCORD_TOKEN"))
	assert.Len(t, must(os.ReadDir(w.settingsPath("")))(t), 2)
	for _, path := range []string{workerFile, serverFile} {
		assert.Equal(t, fs.FileMode(0o600), must(os.Stat(path))(t).Mode())
	}

	require.Equal(t, filepath.Join(w.home, ".local", "state", "earshot"), w.sourced(workerFile, "MCP_EVENTS_STATE_DIR"))
	require.Equal(t, d.URL, w.sourced(workerFile, "DISCORD_API_URL"))
	worker := w.spawn(w.unconfigured("worker", nil))
	server := w.spawn(w.unconfigured("server", nil, "serve", "--http", "--port", "0"))
	must(worker.Await(w.ctx, "gateway up"))(t)
	w.answersADM(must(server.URL(w.ctx))(t), serverFile)
}

func TestAStoppedSetupRestoresTheTerminalAndWritesNothing(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	for name, stop := range map[string]func(*keyboard){
		"Ctrl-C at the token": func(k *keyboard) { k.answer(tokenPrompt, "half\x03") },
		"a signal at the token": func(k *keyboard) {
			k.read(tokenPrompt)
			require.NoError(t, k.program.Process.Signal(syscall.SIGTERM))
		},
		"Ctrl-C at the code": func(k *keyboard) {
			k.answer(tokenPrompt, w.discord.Token+"\r")
			k.answer(guildPrompt, "\r")
			k.code()
			k.answer("", "\x03")
		},
	} {
		k := w.atTerminal(w.setupCommand(nil))
		stop(k)
		assert.Equal(t, 1, k.exit(), name)
		assert.Contains(t, k.seen, "setup was stopped, and nothing was written", name)
	}
	assert.Empty(t, must(os.ReadDir(w.settingsPath("")))(t))
}

func TestAScriptedSetupWritesAwkwardValuesThatReadBackTheSame(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	const owner = `o'neil "#1" $HOME`
	dir, state := filepath.Join(w.home, "my settings"), filepath.Join(w.home, "$HOME #é")
	code, stdout, stderr := w.scriptedSetup("\ufeff"+w.discord.Token+"\r\n", nil, "--token-stdin", "--json", "--dir", dir, "--state-dir", state,
		"--owner", owner, "--author", w.discord.AuthorID, "--guild", w.discord.GuildID, "--host", "claude-code", "--local-webhooks")
	require.Zero(t, code, stderr)
	assert.Zero(t, w.discord.Stats().Dials)
	result := decode[map[string]string](w, []byte(stdout))
	assert.Equal(t, w.discord.GuildID, result["guild_id"])
	assert.Contains(t, result["next_steps"], `"args": ["--env-file", "`+dir+`/server.env", "serve", "--channel"]`)
	assert.Equal(t, owner, w.sourced(result["server_file"], "MCP_EVENTS_OWNER"))

	// The server gets the values unquoted, so it reaches the worker only if the file reads back the same.
	w.worker = w.spawn(w.unconfigured("worker", []string{"DISCORD_API_URL=" + w.discord.URL}, "--env-file", result["worker_file"]))
	w.startServer("MCP_EVENTS_OWNER="+owner, "MCP_EVENTS_STATE_DIR="+state)
	w.await("gateway up")
	w.subscriber(mentions).expect(w.eventID(w.discord.Mention(w.discord.ChannelID, "PRIVATE")))
}

func TestSetupOverwritesNothingUnaskedAndThenKeepsTheSecrets(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	const before = "MCP_EVENTS_ENCRYPTION_KEY=kept\nMCP_EVENTS_RETENTION_DAYS=30\nMCP_EVENTS_GUILD_ID=1\nDISCORD_TOKEN_FILE=/gone\n"
	w.writeSettings("worker.env", before)
	w.writeSettings("server.env", "DISCORD_MCP_ACCESS_TOKEN="+bearer)
	workerFile, tokenFile := w.settingsPath("worker.env"), filepath.Join(w.home, "token")
	require.NoError(t, os.WriteFile(tokenFile, []byte(w.discord.Token), 0o600))
	token := []string{"DISCORD_TOKEN_FILE=" + tokenFile}

	code, _, stderr := w.scriptedSetup("y\n", token, "--author", w.discord.AuthorID)
	assert.Equal(t, 1, code)
	assert.Contains(t, stderr, "--force")
	k := w.atTerminal(w.setupCommand(nil))
	assert.NotContains(t, k.answer("Overwrite? [y/N]: ", "\r"), "token")
	assert.Equal(t, 1, k.exit())
	assert.Equal(t, before, string(must(os.ReadFile(workerFile))(t)))
	assert.Empty(t, w.discord.Requests())

	code, stdout, stderr := w.scriptedSetup("", token, "--author", w.discord.AuthorID, "--force", "--host", "sdk", "--guild", "none")
	require.Zero(t, code, stderr)
	assert.Contains(t, stdout, "node agent.mjs")
	assert.Equal(t, fs.FileMode(0o600), must(os.Stat(workerFile))(t).Mode())
	assert.Equal(t, bearer, w.sourced(w.settingsPath("server.env"), "DISCORD_MCP_ACCESS_TOKEN"))
	for name, want := range map[string]string{
		"MCP_EVENTS_ENCRYPTION_KEY": "kept", "MCP_EVENTS_RETENTION_DAYS": "30",
		"MCP_EVENTS_GUILD_ID": "", "DISCORD_TOKEN_FILE": "", "DISCORD_TOKEN": w.discord.Token,
	} {
		assert.Equal(t, want, w.sourced(workerFile, name), name)
	}
}

func TestASecondSetupChangesOnlyWhatItIsTold(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	d, workerFile := w.discord, w.settingsPath("worker.env")
	w.writeSettings("worker.env", "\ufeff"+strings.Join([]string{
		`export DISCORD_TOKEN="Bot ` + d.Token + `"`, "MCP_EVENTS_AUTHOR_ID = " + d.AuthorID, "MCP_EVENTS_GUILD_ID=" + d.GuildID + " # home",
		`MCP_EVENTS_STATE_DIR="$HOME/old"`, `MCP_EVENTS_SOCKET="$MCP_EVENTS_STATE_DIR/worker.sock"`,
	}, "\r\n"))
	w.writeSettings("server.env", "MCP_EVENTS_OWNER=ada")
	code, _, stderr := w.scriptedSetup("", nil, "--force", "--state-dir", w.stateDir)
	require.Zero(t, code, stderr)
	for name, want := range map[string]string{
		"DISCORD_TOKEN": d.Token, "MCP_EVENTS_AUTHOR_ID": d.AuthorID, "MCP_EVENTS_GUILD_ID": d.GuildID,
		"MCP_EVENTS_OWNER": "ada", "MCP_EVENTS_STATE_DIR": w.stateDir, "MCP_EVENTS_SOCKET": "",
	} {
		assert.Equal(t, want, w.sourced(workerFile, name), name)
	}

	before, heir := string(must(os.ReadFile(workerFile))(t)), d.AddUser("heir")
	for _, author := range []string{d.AuthorID, heir} {
		k := w.atTerminal(w.setupCommand(nil, "--host", "listen"))
		k.answer("Overwrite? [y/N]: ", "y\r")
		k.answer("Enter keeps the present one): ", "\r")
		k.answer("look again [1]: ", "\r")
		if author == heir {
			k.answer("[Y/n]: ", "n\r")
			d.Post(discordtest.Post{ChannelID: d.DMChannel(heir), AuthorID: heir, Text: k.code()})
		} else {
			k.answer("[Y/n]: ", "\r")
		}
		require.Zero(t, k.exit(), k.seen)
		assert.Equal(t, strings.Replace(before, "AUTHOR_ID="+d.AuthorID, "AUTHOR_ID="+author, 1), string(must(os.ReadFile(workerFile))(t)))
	}

	assert.NotContains(t, stderr, "has changed")
	_, _, stderr = w.scriptedSetup("", nil, "--force", "--owner", "other")
	assert.Contains(t, stderr, "MCP_EVENTS_OWNER has changed")
}

func TestWithoutATerminalSetupAsksNothingAndNamesTheFix(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	good := "DISCORD_TOKEN=" + w.discord.Token
	for _, c := range []struct{ setting, args, want string }{
		{"DISCORD_TOKEN=", "", "--token-stdin"},
		{"DISCORD_TOKEN=PRIVATE", "", "refused by Discord"},
		{"DISCORD_TOKEN_FILE=PRIVATE", "", "cannot be read"},
		{good, "--host chatgpt", "needs --public-url"},
		{good, "--public-url earshot.example", "--public-url must be a URL"},
		{good, "--guild 12", "not in guild 12"},
		{good, "--guild general", "--guild takes"},
		{good, "--author " + w.discord.BotID, "the bot's id"},
		{good, "--owner a\x1bb", "MCP_EVENTS_OWNER cannot be written"},
		{good, "--state-dir ~" + strings.Repeat("/long", 30), "too long"},
		{good, "--dir " + filepath.Join(binDir, "earshot-worker"), "--dir names another"},
		{good, "--wait 1ms", "did not arrive within 1ms"},
	} {
		code, stdout, stderr := w.scriptedSetup(w.discord.Token+"\n", []string{c.setting}, strings.Fields(c.args)...)
		assert.Equal(t, 1, code, c.want)
		assert.Contains(t, stderr, c.want)
		assert.NotContains(t, stderr, tokenPrompt)
		assert.Empty(t, stdout)
	}
	assert.Empty(t, must(os.ReadDir(w.settingsPath("")))(t))
}
