//go:build unix

package acceptance

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

const featuresSetting = "MCP_EVENTS_FEATURES"

func TestAnUnknownFeatureIsAWrongSettingOfBothPrograms(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t, featuresSetting+"=media,PRIVATE")
	for _, app := range []string{"worker", "server"} {
		assert.Contains(t, w.refusal(app, nil), featuresSetting+" must be all, or a list of these: media, followups, updates, ask, notify, receipts, tables; its word 2")
	}
	w.failsWith("^settings: " + featuresSetting + " must be all")
}

func TestStatusAndDoctorTellTheFeaturesOfTheRunningWorker(t *testing.T) {
	w := newWorld(t)
	features := func() []string { return printed[struct{ Features []string }](w, "status").Features }
	w.startWorker(featuresSetting + "= Followups , MEDIA,")
	assert.Equal(t, []string{"media", "followups"}, features())
	assert.Regexp(t, "Features +media, followups\n", w.printed("worker", "status"))
	assert.Contains(t, w.diagnose().text("note"), "settings have none, but the running worker has media,followups => restart it")
	assert.NotContains(t, w.diagnose(featuresSetting+"=media,followups").text("note"), "the running worker has")

	w.stop(w.worker)
	assert.Equal(t, []string{}, features())
	w.startWorker()
	assert.Regexp(t, "Features +none\n", w.printed("worker", "status"))
}

func TestDoctorNotesFeaturesThatAreOffOrDifferOrLackMessageContent(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	diagnose := func(worker, server string, more ...string) diagnosis {
		lines := slices.Concat(w.settings, more, []string{"DISCORD_TOKEN=" + w.discord.Token, featuresSetting + "=" + worker})
		w.fileWithMode(".config/earshot/worker.env", strings.Join(lines, "\n"), 0o600)
		w.fileWithMode(".config/earshot/server.env", strings.Join(w.settings, "\n")+"\n"+featuresSetting+"="+server, 0o600)
		return w.diagnoseBy(w.unconfigured("worker", nil, "doctor", "--json"))
	}
	w.discord.SetMessageContent(false)
	d := diagnose("media", "")
	assert.Zero(t, d.Failures)
	assert.Regexp(t, "features: followups is off.* => .*"+featuresSetting, d.text("note"))
	assert.Regexp(t, "features: .*have media, but the server has none => .*server.env", d.text("note"))
	assert.NotRegexp(t, "media is off|message content", d.text("note"))

	d = diagnose("all", "tables,receipts,notify,ask,updates,followups,media")
	assert.Zero(t, d.Failures)
	assert.NotContains(t, d.text("note"), "features: ")
	assert.Regexp(t, "message content: .* => turn on Message Content Intent", d.text("note"))
	assert.NotContains(t, diagnose("all", "all", "MCP_EVENTS_GUILD_ID=").text("note"), "message content")

	w.discord.SetMessageContent(true)
	d = diagnose("all", "medai")
	assert.Contains(t, d.text("ok"), "message content: ")
	assert.Regexp(t, "^server settings: "+featuresSetting+" must be all.* => edit .*server.env$", d.text("failure"))
}

func TestSetupTurnsFeaturesOnInNewFilesOnly(t *testing.T) {
	onlyOn(t, sqlite)
	w := newWorld(t)
	const advice = "Message Content Intent"
	setup := func(guild string) (said string, features []string) {
		code, _, said := w.scriptedSetup("", []string{"DISCORD_TOKEN=" + w.discord.Token}, "--force", "--author", w.discord.AuthorID, "--guild", guild)
		require.Zero(t, code, said)
		for _, name := range []string{"worker.env", "server.env"} {
			features = append(features, w.sourced(w.settingsPath(name), featuresSetting))
		}
		return said, features
	}
	w.discord.SetMessageContent(false)
	said, features := setup(w.discord.GuildID)
	assert.Equal(t, []string{"all", "all"}, features)
	assert.Contains(t, said, advice)
	said, _ = setup("none")
	assert.NotContains(t, said, advice)

	w.writeSettings("worker.env", featuresSetting+"=media")
	w.writeSettings("server.env", "MCP_EVENTS_OWNER=me")
	said, features = setup(w.discord.GuildID)
	assert.Equal(t, []string{"media", ""}, features)
	assert.NotContains(t, said, advice)

	w.discord.SetMessageContent(true)
	require.NoError(t, os.Remove(w.settingsPath("worker.env")))
	said, features = setup(w.discord.GuildID)
	assert.Equal(t, []string{"all", ""}, features)
	assert.NotContains(t, said, advice)
}

func TestCommandsAndListenBearAMessageWithoutText(t *testing.T) {
	w := running(t, featuresSetting+"=all")
	w.listen("--exec", "echo the command ran")
	upload := w.recorded(w.eventID(w.discord.Post(discordtest.Post{
		Files: []discordtest.File{{Name: "PRIVATE.txt", Title: "PRIVATE\x1b[2J\u202e%s.txt", Data: []byte("12345")}},
	})))
	forward := w.recorded(w.eventID(w.discord.Post(discordtest.Post{Forward: "PRIVATE\nwords"})))
	w.dm("text")
	answers := w.answers(3)
	assert.Contains(t, answers[0], "I can read only text")
	assert.Equal(t, []string{answers[0], "the command ran"}, answers[1:])

	for _, args := range [][]string{{"events", "list"}, {"events", "show", upload}} {
		assert.NotContains(t, w.operate(0, args...)+w.operate(0, append(args, "--json")...), "PRIVATE")
		shown := w.operate(0, append(args, "--text")...)
		assert.Regexp(t, `file:? +PRIVATE.*%s.txt \(5 bytes\)`, shown)
		shown += w.operate(0, append(args, "--text", "--json")...)
		assert.Contains(t, shown, `"filename":"PRIVATE`)
		assert.NotRegexp(t, "[\x1b\u202e]", shown)
	}
	assert.Regexp(t, `forwarded +"PRIVATE\\nwords"`, w.operate(0, "events", "show", forward, "--text"))
}
