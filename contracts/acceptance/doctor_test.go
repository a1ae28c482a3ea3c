package acceptance

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// diagnosis is what doctor prints with --json.
type diagnosis struct {
	Failures int
	Findings []struct{ Check, Level, Detail, Fix string }
}

// at returns the findings of one level, each as "check: detail => fix".
func (d diagnosis) at(level string) (lines []string) {
	for _, f := range d.Findings {
		if f.Level == level {
			lines = append(lines, f.Check+": "+f.Detail+" => "+f.Fix)
		}
	}
	return lines
}

func (d diagnosis) text(level string) string { return strings.Join(d.at(level), "\n") }

// examine runs a doctor command, whose output must hold no secret.
func (w *world) examine(command *exec.Cmd) (code int, stdout string) {
	w.Helper()
	var out strings.Builder
	command.Stdout = &out
	code = w.spawn(command).Exit(w.ctx)
	for _, secret := range append(passwordOf(w.database), w.discord.Token, bearer, secretA[6:], "PRIVATE") {
		assert.NotContains(w, out.String(), secret)
	}
	return code, out.String()
}

func (w *world) diagnose(settings ...string) diagnosis {
	w.Helper()
	return w.diagnoseBy(w.command("worker", settings, "doctor", "--json"))
}

// diagnoseBy also holds doctor to its exit code, and to a fix for all that is not well.
func (w *world) diagnoseBy(command *exec.Cmd) diagnosis {
	w.Helper()
	code, out := w.examine(command)
	d := decode[diagnosis](w, []byte(out))
	assert.Len(w, d.at("failure"), d.Failures)
	assert.Equal(w, min(d.Failures, 1), code, out)
	for _, f := range d.Findings {
		assert.Equal(w, f.Level == "ok", f.Fix == "", "%+v", f)
	}
	return d
}

func (w *world) failsWith(pattern string, settings ...string) {
	w.Helper()
	failures := w.diagnose(settings...).at("failure")
	require.Len(w, failures, 1)
	assert.Regexp(w, pattern, failures[0])
}

func (w *world) fileWithMode(name, text string, mode os.FileMode) string {
	path := filepath.Join(w.home, name)
	require.NoError(w, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(w, os.WriteFile(path, []byte(text), mode))
	require.NoError(w, os.Chmod(path, mode))
	return path
}

func TestDoctorBeforeTheFirstStartOnlyReadsAndMakesNoStore(t *testing.T) {
	w := newWorld(t)
	d := w.diagnose()
	assert.Empty(t, d.at("failure"))
	for _, check := range []string{"settings", "state folder", "store", "token", "guild", "channels", "identify budget", "gateway", "clock"} {
		assert.Regexp(t, "(?m)^"+check+": ", d.text("ok"))
	}
	assert.Contains(t, d.text("note"), "no worker listens")

	assert.Empty(t, must(os.ReadDir(w.home))(t))
	if w.database != "" {
		assert.Empty(t, w.dump())
	}
	assert.Zero(t, w.discord.Stats().Identifies)
	require.NotEmpty(t, w.discord.Requests())
	for _, request := range w.discord.Requests() {
		assert.Regexp(t, "^GET ", request.Route)
	}
}

func TestDoctorBesideARunningWorkerDisturbsNothing(t *testing.T) {
	w := running(t, keyA)
	agent := w.subscriber(dms)
	agent.expect(w.dm("PRIVATE before"))
	w.awaitBackfill(1)

	d := w.diagnose()
	assert.Empty(t, d.at("failure"))
	for _, line := range []string{"socket: a worker answers", "its gateway is up", "belongs to bot " + w.discord.BotID, "KEY fits", "1 of 10000 events"} {
		assert.Contains(t, d.text("ok"), line)
	}
	assert.Empty(t, w.discord.BotMessages(""))
	assert.Equal(t, 1, w.discord.Stats().Identifies)
	assert.Zero(t, w.discord.Stats().Resumes)
	assert.Equal(t, "sent", w.reply(agent.expect(w.dm("after")).EventID, "answer").Status)
}

func TestDoctorFailsWhileTheWorkersGatewayIsDown(t *testing.T) {
	w := running(t)
	w.discord.RefuseConnections(true)
	w.discord.Inject(discordtest.Cut)
	require.NoError(t, w.discord.Wait(w.ctx, func() bool { return w.discord.Stats().Dials > 1 }))
	assert.Regexp(t, "^worker: .*gateway is down => .*status.*\ngateway: .*503.* => .*proxy.*$", w.diagnose().text("failure"))
}

func TestDoctorFindsWhatAStoreWouldRefuseAndLeavesItAsItIs(t *testing.T) {
	w := running(t)
	w.subscriber(dms).expect(w.write(w.discord.DMChannelID, 100)...)
	w.stop(w.worker)
	before := w.storeBytes()
	assert.Empty(t, w.diagnose(keyA).at("failure")) // a worker would now seal the secrets
	w.failsWith(`^store identity: .*owner "me" => .*MCP_EVENTS_OWNER`, "MCP_EVENTS_OWNER=other")
	w.failsWith("^capacity: 100 of 100 .* => raise MCP_EVENTS_MAX_RECORDS", "MCP_EVENTS_MAX_RECORDS=100")
	assert.Contains(t, w.diagnose("MCP_EVENTS_MAX_RECORDS=110").text("note"), "capacity: 100 of 110")
	assert.True(t, assert.ObjectsAreEqual(before, w.storeBytes()), "the store has changed")

	w.startWorker(keyA)
	w.stop(w.worker)
	w.failsWith("^store key: .*another key.* => .*MCP_EVENTS_ENCRYPTION_KEY", keyB)
	w.failsWith("^store key: .*no key.* => .*MCP_EVENTS_ENCRYPTION_KEY")
}

func (w *world) storeBytes() map[string][]byte {
	if w.database != "" {
		return w.dump()
	}
	return map[string][]byte{sqlite: []byte(w.stored())}
}

func TestDoctorNamesTheCauseAndTheFixOfEachFailure(t *testing.T) {
	onlyOn(t, sqlite)
	t.Parallel()
	for name, test := range map[string]func(w *world){
		"a wrong setting": func(w *world) {
			w.failsWith("^settings: MCP_EVENTS_AUTHOR_ID .* => edit .*worker.env", "MCP_EVENTS_AUTHOR_ID=PRIVATE")
			assert.Empty(w, w.discord.Requests())
		},
		"a garbled settings file": func(w *world) {
			w.fileWithMode(".config/earshot/worker.env", "A=1\nPRIVATE token\n", 0o600)
			w.failsWith("^settings: .*line 2.* => edit ")
		},
		"a token that everyone can read": func(w *world) {
			w.fileWithMode(".config/earshot/worker.env", "DISCORD_TOKEN="+w.discord.Token, 0o644)
			w.failsWith("^settings file: .*0644.* => .*0600")
		},
		"a state folder that is a file": func(w *world) {
			w.fileWithMode("state", "", 0o600)
			w.failsWith("^state folder: .*a file.* => set MCP_EVENTS_STATE_DIR")
		},
		"a store that is none": func(w *world) {
			w.fileWithMode("state/earshot.sqlite", strings.Repeat("PRIVATE", 100), 0o600)
			w.failsWith("^store: .*not an Earshot store.* => .*backup")
			assert.Equal(w, strings.Repeat("PRIVATE", 100), w.stored())
		},
		"a file in the socket's place": func(w *world) {
			w.fileWithMode("state/worker.sock", "", 0o600)
			w.failsWith("^socket: .*not a socket => move it")
		},
		"a socket folder that is missing": func(w *world) {
			w.failsWith("^socket folder: .*run is not a folder.* => make it", socketGroup(os.Getegid()), "MCP_EVENTS_SOCKET="+w.home+"/run/worker.sock")
		},
		"a revoked token": func(w *world) {
			w.discord.RevokeToken()
			w.failsWith("^token: .* => reset it .*DISCORD_TOKEN")
			assert.Len(w, w.discord.Requests(), 1)
		},
		"another bot's token": func(w *world) {
			w.failsWith("^token: .*bot "+w.discord.BotID+", but DISCORD_EXPECTED_BOT_ID .* => correct", "DISCORD_EXPECTED_BOT_ID="+w.discord.AddBot("other"))
		},
		"an outage": func(w *world) {
			w.discord.Fail(discordtest.GetMe, discordtest.Always, discordtest.Fault{Status: http.StatusBadGateway})
			w.failsWith("^token: .*502.* => check the network")
		},
		"a rate limit": func(w *world) {
			w.discord.Fail(discordtest.GetGuildRoles, discordtest.Always, discordtest.RateLimited(time.Hour, false))
			w.failsWith("^guild: .*1h.* => run doctor again")
		},
		"a guild without the bot": func(w *world) {
			w.failsWith("^guild: .*not a member of guild 123456789012345678 => invite it", "MCP_EVENTS_GUILD_ID=123456789012345678")
		},
		"a spent identify budget": func(w *world) {
			w.discord.SetSessionStarts(0, time.Hour)
			w.failsWith("^identify budget: 0 of 1000 .*reset in .* => .*restarting")
		},
		"a slow clock": func(w *world) {
			w.pass(10 * time.Minute)
			w.failsWith("^clock: .*(9m5.|10m.)s behind .* => .*NTP")
		},
		"a fast clock": func(w *world) {
			w.pass(-10 * time.Minute)
			w.failsWith("^clock: .*(9m5.|10m.)s ahead .* => .*NTP")
		},
	} {
		t.Run(name, func(t *testing.T) { test(newWorld(t)) })
	}
}

func TestDoctorExplainsADatabaseWithoutItsPassword(t *testing.T) {
	w, database := onSQLite(t)
	w.stop(w.worker)
	w.database = database
	w.failsWith("^store: .*is empty, but there is a store at .* => .*copy-store")
	assert.Empty(t, w.dump())

	cluster := w.ownCluster()
	w.failsWith("(?s)^store: .*password authentication failed.* => .*MCP_EVENTS_DATABASE_URL",
		"MCP_EVENTS_DATABASE_URL="+strings.Replace(w.database, "@", "PRIVATE@", 1))
	cluster.Stop()
	w.failsWith("(?s)^store: .*refused.* => see that the database runs")
}

func TestDoctorComparesTheServersSettings(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	w.fileWithMode(".config/earshot/worker.env", strings.Join(append(slices.Clone(w.settings), "DISCORD_TOKEN="+w.discord.Token), "\n"), 0o600)
	diagnose := func(owner, stateDir string) diagnosis {
		w.fileWithMode(".config/earshot/server.env", "DISCORD_MCP_ACCESS_TOKEN="+bearer+"\nMCP_EVENTS_OWNER="+owner+"\nMCP_EVENTS_STATE_DIR="+stateDir, 0o600)
		return w.diagnoseBy(w.unconfigured("worker", nil, "doctor", "--json"))
	}
	assert.Contains(t, diagnose("me", w.stateDir).text("ok"), "server settings: owner and socket agree")
	assert.Regexp(t, `^server settings: .*MCP_EVENTS_OWNER.* => set it to "me"`, diagnose("you", w.stateDir).text("failure"))
	assert.Regexp(t, "^server settings: .*socket.* => set MCP_EVENTS_SOCKET", diagnose("me", w.home).text("failure"))

	odd := diagnose("me", w.stateDir+"\nDISCORD_MCP_ACCESS_TOKEN=PRIVATE\nMCP_WRITE_MODE=preview\nMCP_EVENTS_GUILDID=1\nHTTPS_PROXY=")
	assert.Regexp(t, "^server settings: DISCORD_MCP_ACCESS_TOKEN has fewer than 32", odd.text("failure"))
	assert.Regexp(t, "MCP_EVENTS_GUILDID is not a setting.*\n.*preview, so no reply", odd.text("note"))
	assert.NotContains(t, odd.text("note"), "HTTPS_PROXY")
}

func TestDoctorOnlyNotesWhatMayBeMeant(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	d := w.discord
	d.OmitHiddenChannels(false)
	d.DenyView(d.AddChannel(discordtest.Channel{Name: "staff\x1b[2J"}))
	d.DenySend(d.AddChannel(discordtest.Channel{Name: "news"}))
	d.SetSessionStarts(300, time.Hour)
	w.pass(time.Minute)
	require.NoError(t, os.Mkdir(w.stateDir, 0o700))
	require.NoError(t, os.Chmod(w.stateDir, 0o755))
	settings := []string{"DISCORD_TOKEN=", "DISCORD_TOKEN_FILE=" + w.fileWithMode("token", d.Token, 0o444)}

	found := w.diagnose(settings...)
	assert.Empty(t, found.at("failure"))
	assert.Contains(t, found.text("ok"), "read and answer in 1 of 3")
	for _, note := range []string{"cannot read #staff", "cannot answer in #news", "300 of 1000", "behind Discord's", "mode 0755", "opens DISCORD_TOKEN to every user"} {
		assert.Contains(t, found.text("note"), note)
	}
	assert.EqualValues(t, 0o755, must(os.Stat(w.stateDir))(t).Mode().Perm())

	code, table := w.examine(w.command("worker", settings, "doctor"))
	assert.Zero(t, code)
	assert.Regexp(t, `note +channels +the bot cannot read #staff.*\n +fix: .*View Channel`, table)
	assert.NotContains(t, table, "\x1b")

	d.OmitHiddenChannels(true)
	assert.Contains(t, w.diagnose(settings...).text("ok"), "read and answer in 1 of 2; Discord may not list")
}
