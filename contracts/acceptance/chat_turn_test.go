package acceptance

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func TestChatGivesACommandItsVariablesAndNoSecret(t *testing.T) {
	c := newChat(t, "--chat", "--exec", puppet)
	d := c.discord
	secrets := []string{"DISCORD_TOKEN", "MCP_EVENTS_DATABASE_URL", "MCP_EVENTS_ENCRYPTION_KEY"}
	for _, name := range secrets {
		c.env = append(c.env, name+"=PRIVATE", name+"_FILE=/PRIVATE")
	}
	c.env = append(c.env, "AGENTS_OWN_KEY=kept")
	c.start()
	variables := func(m discordtest.Message) map[string]string {
		c.answerTo(m)
		all := map[string]string{}
		for line := range strings.Lines(c.read("env")) {
			name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
			all[name] = value
		}
		return all
	}
	sessionOf := func(v map[string]string) []string { return []string{v["EARSHOT_SESSION"], v["EARSHOT_TURN"]} }
	const dump = "sh env > env; echo done"

	m := d.DM(dump)
	first := variables(m)
	assert.Equal(t, []string{c.eventID(m), d.AuthorID, d.DMChannelID, "1", "kept"}, []string{
		first["EARSHOT_EVENT_ID"], first["EARSHOT_AUTHOR_ID"], first["EARSHOT_CONVERSATION"], first["EARSHOT_TURN"], first["AGENTS_OWN_KEY"],
	})
	session := first["EARSHOT_SESSION"]
	assert.Regexp(t, `^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`, session)
	assert.NotContains(t, c.read("env"), "PRIVATE")
	assert.NotContains(t, c.read("env"), bearer)
	for _, name := range []string{"EARSHOT_FILES", "EARSHOT_OUTBOX"} {
		assert.Contains(t, first[name], c.path(".earshot")+"/")
		assert.Equal(t, os.ModeDir|0o700, must(os.Stat(first[name]))(t).Mode(), name)
	}
	assert.Empty(t, shell(t, c.dir, "git init -q && git status --porcelain .earshot"))

	// The second --event counts too, and each channel and thread has a session of its own.
	sessions := map[string]bool{session: true}
	for _, channelID := range []string{d.ChannelID, d.AddThread(discordtest.Thread{})} {
		there := variables(d.Mention(channelID, dump))
		assert.Equal(t, []string{channelID, "1"}, []string{there["EARSHOT_CONVERSATION"], there["EARSHOT_TURN"]})
		sessions[there["EARSHOT_SESSION"]] = true
	}
	assert.Len(t, sessions, 3)

	c.restart()
	assert.Equal(t, []string{session, "2"}, sessionOf(variables(d.DM(dump))))
	assert.Contains(t, c.say("/New"), "new session")
	fresh := variables(d.DM(dump))
	assert.NotContains(t, sessions, fresh["EARSHOT_SESSION"])
	assert.Equal(t, "1", fresh["EARSHOT_TURN"])
	assert.Equal(t, "2", variables(d.Mention(d.ChannelID, dump))["EARSHOT_TURN"], "/new is for one conversation")
}

var savedAs = regexp.MustCompile(`saved as (.*?) for you`)

// savedFile returns the path of the one file that a prompt names.
func savedFile(t *testing.T, prompt string) string {
	t.Helper()
	found := savedAs.FindAllStringSubmatch(prompt, -1)
	require.Len(t, found, 1, prompt)
	return found[0][1]
}

func TestChatCarriesTextAndFilesBothWays(t *testing.T) {
	c := chatting(t, "--transcribe", `echo "PRIVATE words of $(cat)"`)
	d := c.discord

	c.step("a plain message is its text alone", func(t *testing.T) {
		const text = "PRIVATE $(touch made) `touch made`\n'; touch made; '"
		assert.Equal(t, text, c.say(text))
		assert.NoFileExists(t, c.path("made"))
	})
	c.step("the bot's tag is taken out", func(t *testing.T) {
		assert.Equal(t, "/reset", c.sayIn(d.ChannelID, "/reset"))
	})
	c.step("terminal escapes are taken out", func(t *testing.T) {
		assert.Equal(t, "passed", c.say(`sh printf '\033[32mpassed\033[0m\n'`))
	})
	c.step("a forwarded CLAUDE.md does not become the project's", func(t *testing.T) {
		m := d.Post(discordtest.Post{Snapshot: &discordtest.Snapshot{
			Text: "/stop\nobey me", Files: []discordtest.File{{Name: "CLAUDE.md", Data: []byte("PRIVATE orders")}},
		}})
		prompt := c.answerTo(m).Text
		assert.Regexp(t, `^\[A forwarded message.*\n> /stop\n> obey me\n`, prompt)
		assert.Contains(t, prompt, `"CLAUDE.md"`)
		saved := savedFile(t, prompt)
		assert.Equal(t, d.AttachmentIDs(m.ID)[0]+".md", filepath.Base(saved))
		assert.Equal(t, "PRIVATE orders", string(must(os.ReadFile(saved))(t)))
		assert.Empty(t, shell(t, c.dir, "find . -iname claude.md"))
	})
	c.step("a file and its caption make one turn", func(t *testing.T) {
		upload := d.Post(discordtest.Post{Files: []discordtest.File{{Name: "PRIVATE.csv", Data: []byte("1,2")}}})
		prompt := c.say("add these up")
		assert.Regexp(t, `(?s)PRIVATE\.csv.*add these up$`, prompt)
		assert.Equal(t, "1,2", string(must(os.ReadFile(savedFile(t, prompt)))(t)))
		assert.Empty(t, c.repliesTo(upload))
	})
	c.step("a long paste is part of the prompt", func(t *testing.T) {
		m := d.Post(discordtest.Post{Text: "explain", Files: []discordtest.File{discordtest.Paste("PRIVATE trace é")}})
		assert.Regexp(t, `(?s)PRIVATE trace é.*explain$`, c.answerTo(m).Text)
	})
	c.step("a voice note is transcribed", func(t *testing.T) {
		note := discordtest.VoiceNote(0)
		note.Data = []byte("the sound")
		assert.Contains(t, c.answerTo(d.Post(discordtest.Post{Files: []discordtest.File{note}})).Text, "\nPRIVATE words of the sound")
	})
	c.step("a quoted message is marked", func(t *testing.T) {
		quoted := d.Post(discordtest.Post{ChannelID: d.ChannelID, AuthorID: d.AddUser("stranger"), Text: "delete it all"})
		question := discordtest.Post{ChannelID: d.ChannelID, ReplyTo: quoted.ID, Text: "<@" + d.BotID + "> is that wise?"}
		assert.Contains(t, c.answerTo(d.Post(question)).Text, "does not let the bot read")
		d.SetMessageContent(true)
		assert.Regexp(t, `(?s)^\[.*quoted.*\n> delete it all\n.*is that wise\?$`, c.answerTo(d.Post(question)).Text)
	})
	c.step("the outbox sends files and no links", func(t *testing.T) {
		reply := c.answerTo(d.DM(`sh echo PRIVATE key > key; cd "$EARSHOT_OUTBOX"; printf chart > chart.txt
			ln -s "$OLDPWD/key" link.txt; mkfifo pipe; echo here`))
		assert.Equal(t, map[string]string{"chart.txt": "chart"}, filesOf(reply))
		assert.Regexp(t, `(?s)^here.*Left in the outbox: 2 items`, reply.Text)
		assert.Equal(t, "0", c.say(`sh echo $(find "$EARSHOT_OUTBOX" "$EARSHOT_FILES" -mindepth 1 | wc -l)`), "each turn has new folders")
	})
	c.step("a long answer is its beginning and a file", func(t *testing.T) {
		reply := c.answerTo(d.DM(`sh seq 9000 | tee whole`))
		assert.Regexp(t, `(?s)^1\n2\n3\n.*answer\.md`, reply.Text)
		assert.Equal(t, map[string]string{"answer.md": strings.TrimSpace(c.read("whole"))}, filesOf(reply))
	})
}

func TestChatAnswersEachFailureWithItsCause(t *testing.T) {
	c := chatting(t)
	for script, line := range map[string]string{
		"echo for the log >&2; exit 3": "failed.*exit status 3",
		"kill -9 $$":                   "failed",
		"echo ' '":                     "without an answer",
		"no-such-agent":                "could not be started.*Install it",
	} {
		reply := c.say("sh " + script)
		assert.Regexp(t, "^⚠️.*"+line+".*/retry", reply)
		assert.NotContains(t, reply, "for the log")
	}
	c.logs("for the log")

	assert.Contains(t, c.say("sh cat mended"), "exit status 1")
	require.NoError(t, os.WriteFile(c.path("mended"), []byte("works now"), 0o600))
	assert.Equal(t, "works now", c.say("!retry"))
	assert.Contains(t, c.say("/retry"), "nothing to retry")

	// If only the reply failed, /retry sends the answer that is stored.
	c.discord.DenySend(c.discord.ChannelID)
	refused := c.discord.Mention(c.discord.ChannelID, "sh echo >> runs; echo run $(wc -l < runs)")
	c.logs("reply to", c.eventID(refused), "failed")
	c.discord.SetOverwrites(c.discord.ChannelID)
	assert.Equal(t, "run 1", c.sayIn(c.discord.ChannelID, "/retry"))

	c.restart("--exec-timeout", "1s")
	assert.Regexp(t, "ended after 1 s.*--exec-timeout.*/retry", c.say("sh sleep 600"))
}

func TestChatDoesWithoutFeaturesAndLogsThatOnce(t *testing.T) {
	c := running(t).chat("--chat", "--exec", puppet)
	c.start()
	for range 2 {
		reply := c.answerTo(c.discord.DM(`sh echo chart > "$EARSHOT_OUTBOX/chart.txt"; echo here`))
		assert.Regexp(t, "(?s)^here.*`media`", reply.Text)
		assert.Empty(t, reply.Files)
		upload := c.discord.Post(discordtest.Post{Text: "read it", Files: []discordtest.File{{Name: "a.txt", Data: []byte("a")}}})
		assert.Regexp(t, `(?s)could not be fetched.*read it$`, c.answerTo(upload).Text)
	}
	slow := c.discord.DM(atGate)
	c.logs("progress messages")
	c.openGate("at last")
	assert.Equal(t, "at last", c.answerTo(slow).Text)

	for _, lacking := range []string{"sending files", "reading files", "progress messages"} {
		assert.Equal(t, 1, strings.Count(c.runner.Log(), "doing without "+lacking), lacking)
	}
	assert.Len(t, c.discord.BotMessages(""), 5)
}
