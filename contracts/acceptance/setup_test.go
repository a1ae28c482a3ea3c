//go:build unix

package acceptance

import (
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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
	menuPrompt  = "Letter, number or name ["
)

// unconfigured returns a command that has the settings given, and none of the world's.
func (w *world) unconfigured(app string, settings []string, args ...string) *exec.Cmd {
	command := launch.Command(w.home, filepath.Join(binDir, "earshot-"+app), append(settings, "GORACE=atexit_sleep_ms=0"), args...)
	command.Dir = w.home // a path that comes out relative must not land in the checkout
	return command
}

func (w *world) setupCommand(settings []string, args ...string) *exec.Cmd {
	settings = append(settings, "DISCORD_API_URL="+w.discord.URL, "PATH="+w.ownPath())
	return w.unconfigured("worker", settings, append([]string{"setup"}, args...)...)
}

// ownPath returns a PATH that has a shell, and none of the agents on this machine.
func (w *world) ownPath() string {
	dir := filepath.Join(w.home, "own path")
	if os.Mkdir(dir, 0o700) == nil {
		require.NoError(w, os.Symlink(must(exec.LookPath("sh"))(w), filepath.Join(dir, "sh")))
	}
	return dir
}

func (w *world) putOnPath(name, script string) {
	syscall.ForkLock.RLock() // a child that inherited the open file would keep it from being run
	defer syscall.ForkLock.RUnlock()
	require.NoError(w, os.WriteFile(filepath.Join(w.ownPath(), name), []byte("#!/bin/sh\n"+script), 0o700))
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
	before := len(w.discord.BotMessages("")) // setup may have acknowledged a code
	dm := w.discord.DM("hello")
	assert.Equal(w, "HELLO", must(w.discord.WaitReplies(w.ctx, dm.ID, 1))(w)[0].Text)
	assert.Len(w, w.discord.BotMessages(""), before+1)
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
		want := strings.Replace(before, "AUTHOR_ID="+d.AuthorID, "AUTHOR_ID="+author, 1)
		if author == heir {
			k.answer("[Y/n]: ", "n\r")
			code := d.Post(discordtest.Post{ChannelID: d.DMChannel(heir), AuthorID: heir, Text: k.code()})
			want = strings.Replace(want, "MCP_EVENTS_STATE_DIR=", "MCP_EVENTS_PAIRING_ID="+code.ID+"\nMCP_EVENTS_STATE_DIR=", 1)
		} else {
			k.answer("[Y/n]: ", "\r")
		}
		require.Zero(t, k.exit(), k.seen)
		assert.Equal(t, want, string(must(os.ReadFile(workerFile))(t)))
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

// setupAgain runs setup from a script, which must succeed, and returns all that it said.
func (w *world) setupAgain(args ...string) string {
	w.Helper()
	code, stdout, stderr := w.scriptedSetup("", []string{"DISCORD_TOKEN=" + w.discord.Token},
		append([]string{"--force", "--author", w.discord.AuthorID}, args...)...)
	require.Zero(w, code, stderr)
	return stderr + stdout
}

func (w *world) expectSettings(file string, want map[string]string) {
	w.Helper()
	for name, value := range want {
		assert.Equal(w, value, w.sourced(w.settingsPath(file), name), "%s in %s", name, file)
	}
}

func TestChoosingAnAgentOpensThePoliciesAndItsPrintedCommandsAnswer(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	d := w.discord
	const strict = "MCP_EVENTS_FEATURES=media\nALLOWED_GUILDS=1\nMCP_WRITE_MODE=Preview\n"
	w.writeSettings("worker.env", strict+"MCP_EVENTS_RECORD=subscribed\nMCP_EVENTS_MENTION_AUTHOR_IDS=7")
	w.writeSettings("server.env", strict+"MCP_CATEGORIES=roles\nMCP_EVENTS_CATALOG=mentions")
	const command = `read -r A; printf '%s #1 100%% a=b \\' "$A's"`
	said := w.setupAgain("--exec", command, "--guild", d.GuildID, "--agent-dir", "my work")
	assert.Contains(t, said, "MCP_WRITE_MODE is now unset in server.env")
	assert.NotContains(t, said, "make ")
	assert.NotContains(t, said, "printf")
	assert.Equal(t, fs.FileMode(0o600), must(os.Stat(w.settingsPath("agent.env")))(t).Mode())
	w.expectSettings("agent.env", map[string]string{"EARSHOT_AGENT_EXEC": command, "EARSHOT_AGENT_AUTHOR_IDS": d.AuthorID})
	w.expectSettings("worker.env", map[string]string{featuresSetting: "all", "MCP_EVENTS_MENTION_AUTHOR_IDS": d.AuthorID})
	w.expectSettings("server.env", map[string]string{featuresSetting: "all", "ALLOWED_GUILDS": "1," + d.GuildID})
	assert.DirExists(t, filepath.Join(w.home, "my work"))

	worker := w.spawn(w.unconfigured("worker", nil))
	url := must(w.spawn(w.unconfigured("server", nil, "serve", "--http", "--port", "0")).URL(w.ctx))(t)
	must(worker.Await(w.ctx, "gateway up"))(t)
	_, script, _ := strings.Cut(said, "serve --http &\n")
	script, _, _ = strings.Cut(script, "\n\n")
	listen := filepath.Join(binDir, "earshot-listen")
	script = strings.NewReplacer("http://127.0.0.1:3000/mcp", url, listen, "exec "+listen).Replace(script)
	must(w.spawn(launch.Command(w.home, "sh", nil, "-c", script)).Await(w.ctx, "subscribed"))(t)
	for _, m := range []discordtest.Message{d.DM("Ada"), d.Mention(d.ChannelID, "Ada")} {
		w.expectReply(m, `'s #1 100% a=b \`)
	}

	assert.Contains(t, w.setupAgain(), "running with the settings from before")
	k := w.atTerminal(w.setupCommand(nil, "--force", "--guild", "none"))
	k.answer("present one): ", "\r")
	k.answer("[Y/n]: ", "n\r")
	assert.Contains(t, k.answer("go on anyway: ", "\x03"), "would pass the code on")
	assert.Equal(t, 1, k.exit())
}

// expectReply waits for a reply that holds a text. A slow machine shows progress first.
func (w *world) expectReply(m discordtest.Message, text string) {
	w.Helper()
	require.NoError(w, w.discord.Wait(w.ctx, func() bool {
		return slices.ContainsFunc(w.discord.Replies(m.ID), func(r discordtest.Message) bool { return !isProgress(r) })
	}))
	replies := slices.DeleteFunc(w.discord.Replies(m.ID), isProgress)
	assert.Contains(w, replies[0].Text, text)
}

func TestASecondSetupKeepsTheAgentUntilAnotherOrAHostIsChosen(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	author, heir := w.discord.AuthorID, w.discord.AddUser("heir")
	require.NoError(t, os.MkdirAll(filepath.Join(w.home, "earshot-agent", "mine"), 0o700))
	result := w.setupAgain("--acp", "codex-acp", "--json")
	assert.Contains(t, result, "in its folder unasked")
	assert.Contains(t, result, "not a program on the PATH")
	assert.Regexp(t, `"agent_dir": ?"`+w.home+`/earshot-agent-2"`, result)

	const command, transcribe = `my-agent --say "#1" $KEY`, `awk '{print $1}'`
	w.writeSettings("agent.env", "\ufeffEARSHOT_AGENT_ACP="+command+"\r\nEARSHOT_AGENT_DIR=~\r\nEARSHOT_AGENT_MODE=plan\r\n"+
		"EARSHOT_AGENT_TRANSCRIBE="+transcribe+"\r\nEARSHOT_AGENT_AUTHOR_IDS=7,"+author)
	w.writeSettings("server.env", "MCP_WRITE_MODE=preview")
	want := map[string]string{
		"EARSHOT_AGENT_ACP": command, "EARSHOT_AGENT_DIR": w.home, "EARSHOT_AGENT_MODE": "plan",
		"EARSHOT_AGENT_TRANSCRIBE": transcribe, "EARSHOT_AGENT_AUTHOR_IDS": "7," + author,
	}
	assert.Contains(t, w.setupAgain(), "Warning: "+w.home+" is or holds your home folder")
	w.expectSettings("agent.env", want)

	k := w.atTerminal(w.setupCommand(nil, "--force", "--guild", "none", "--author", heir))
	k.answer("present one): ", "\r")
	k.answer("[keep]: ", "\r")
	k.answer("Working folder [", "\r")
	require.Zero(t, k.exit(), k.seen)
	want["EARSHOT_AGENT_AUTHOR_IDS"] = "7," + heir
	w.expectSettings("agent.env", want)
	w.expectSettings("worker.env", map[string]string{"MCP_EVENTS_MENTION_AUTHOR_IDS": heir})
	w.expectSettings("server.env", map[string]string{"MCP_WRITE_MODE": "preview"})

	assert.NotContains(t, k.seen, "send /new")
	assert.Contains(t, w.setupAgain("--exec", "cat", "--agent-dir", "~/work"), "send /new")
	w.expectSettings("agent.env", map[string]string{
		"EARSHOT_AGENT_ACP": "", "EARSHOT_AGENT_EXEC": "cat", "EARSHOT_AGENT_MODE": "", "EARSHOT_AGENT_TRANSCRIBE": transcribe,
	})
	assert.Contains(t, w.setupAgain("--host", "sdk"), "no longer run your agent")
	w.expectSettings("agent.env", map[string]string{"EARSHOT_AGENT_ACP": "", "EARSHOT_AGENT_EXEC": ""})
}

func TestSetupOffersTheAgentsOnThePathAndWaitsForAMissingAdapter(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	const tell = `: > "$HOME/ran"`
	w.putOnPath("codex", tell)
	k := w.atTerminal(w.setupCommand([]string{"DISCORD_TOKEN=" + w.discord.Token}, "--guild", "none"))
	w.discord.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Status: http.StatusForbidden})
	w.discord.DM(k.code())
	menu := k.answer("[listen]: ", "gemini\r")
	assert.Contains(t, menu, "could not confirm that in Discord")
	assert.Regexp(t, `a  codex +Codex, after: npm install -g @agentclientprotocol/codex-acp`, menu)
	assert.NotContains(t, menu, "Gemini")
	assert.Contains(t, k.answer("[listen]: ", "ACP\r"), "not on the list")
	k.answer("goes back): ", "--acp\r")
	assert.Contains(t, k.answer("goes back): ", "\r"), "must begin with a program")
	k.answer("[listen]: ", "a\r")
	k.answer("to go back: ", "b\r")
	k.answer("[listen]: ", "codex\r")
	k.answer("to go back: ", "\r")
	k.read("to go back: ")
	w.putOnPath("codex-acp", tell)
	k.answer("", "\r")
	assert.Contains(t, k.answer("[~/earshot-agent]: ", "$HOME\r"), "in its folder unasked")
	assert.Contains(t, k.answer("[~/earshot-agent]: ", "'~/my work' \r"), "your home folder")
	require.Zero(t, k.exit(), k.seen)
	w.expectSettings("agent.env", map[string]string{"EARSHOT_AGENT_ACP": "codex-acp", "EARSHOT_AGENT_DIR": w.home + "/my work"})
	assert.NoFileExists(t, filepath.Join(w.home, "ran"))
}

func TestSetupRefusesAWrongAgentOrFolderBeforeItCallsDiscord(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	require.NoError(t, os.MkdirAll(w.settingsPath(""), 0o700))
	require.NoError(t, os.Symlink(w.settingsPath(""), filepath.Join(w.home, "link")))
	for args, want := range map[string]string{
		"--acp=a --exec=b":                            "give only one",
		"--acp=a --host=sdk":                          "give only one",
		"--acp=":                                      "must begin with a program",
		"--exec=a\nb":                                 "one line",
		"--agent-dir=work":                            "no effect without an agent",
		"--acp=a --agent-dir=":                        "it is empty",
		"--acp=a --agent-dir=.":                       "your home folder",
		"--acp=a --agent-dir=/":                       "your home folder",
		"--acp=a --agent-dir=~ada/work":               "write the whole path",
		"--acp=a --agent-dir=~/.config":               "settings folder",
		"--acp=a --agent-dir=link/work":               "settings folder",
		"--acp=a --agent-dir=~/.local":                "state folder",
		"--acp=a --agent-dir=.local/state/earshot/in": "state folder",
		"--acp=a --agent-dir=/dev/null/work":          "not a folder",
	} {
		code, _, stderr := w.scriptedSetup("", []string{"DISCORD_TOKEN=" + w.discord.Token}, strings.Split(args, " ")...)
		assert.Equal(t, 1, code, args)
		assert.Contains(t, stderr, want, args)
	}
	assert.Empty(t, w.discord.Requests())
	assert.Empty(t, must(os.ReadDir(w.settingsPath("")))(t))
}
