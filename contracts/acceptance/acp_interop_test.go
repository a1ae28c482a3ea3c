//go:build interop

package acceptance

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// These tests drive the runner with interop/agent.mjs. Each names a habit that a published agent, or the Go SDK, has.

// scripted starts a runner whose PATH has the scripted agent under the program's name in command.
func scripted(t *testing.T, command string) *chat {
	c := newChat(t, "--acp", command)
	program, bin := strings.Fields(command)[0], filepath.Join(c.home, "bin")
	shim := fmt.Sprintf("#!/bin/sh\nexec node \"$SCRIPTED_AGENT\" %s\n", program)
	require.NoError(t, os.Mkdir(bin, 0o700))
	shell(t, bin, `printf %s "$SHIM" > "$NAME"; chmod +x "$NAME"`, "SHIM="+shim, "NAME="+program)
	c.env = []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "SCRIPTED_AGENT=" + must(filepath.Abs("interop/agent.mjs"))(t)}
	c.start()
	return c
}

// calls returns what the agent has been called with since the last look.
func (c *chat) calls() string {
	calls := strings.ReplaceAll(strings.TrimSpace(c.read("calls")), "\n", ", ")
	require.NoError(c, os.Truncate(c.path("calls"), 0))
	return calls
}

func (c *chat) quirk(name string) {
	require.NoError(c, os.WriteFile(c.path("quirk"), []byte(name), 0o600))
}

type promptBlock struct {
	Type, Text, MimeType string
	Data                 []byte
}

func (c *chat) lastPrompt() []promptBlock {
	return decode[[]promptBlock](c.world, []byte(c.read("prompt.json")))
}

// openAsk waits for a question with buttons in the author's DM.
func (c *chat) openAsk() (asked discordtest.Shown) {
	c.Helper()
	require.NoError(c, c.discord.Wait(c.ctx, func() bool {
		return slices.ContainsFunc(c.discord.BotMessages(c.discord.DMChannelID), func(m discordtest.Message) bool {
			asked = c.discord.Show(m.ID)
			return len(asked.Buttons) > 0
		})
	}))
	return asked
}

// decide presses a button under the question that m brings, and returns the question and the reply.
func (c *chat) decide(m discordtest.Message, label string) (asked discordtest.Shown, reply string) {
	c.Helper()
	asked = c.openAsk()
	c.answeredClick(c.discord.ClickLabel(asked.ID, label))
	c.closedAsk(asked.ID)
	return asked, c.answerTo(m).Text
}

func labelsOf(m discordtest.Shown) (labels []string) {
	for _, button := range m.Buttons {
		labels = append(labels, button.Label)
	}
	return labels
}

func TestInteropACPResumesASessionAndSetsItsModeEachTime(t *testing.T) {
	c := scripted(t, "claude-agent-acp")

	// Claude's adapter starts in a mode that runs commands unasked.
	assert.Equal(t, "noted", c.say("remember blue"))
	assert.Equal(t, "initialize 1, new, set_mode default, prompt", c.calls())
	assert.Contains(t, c.lastPrompt()[0].Text, "phone")
	assert.Equal(t, "blue", c.say("recall"))
	assert.Equal(t, "prompt", c.calls())
	assert.NotContains(t, c.lastPrompt()[0].Text, "phone")
	c.logs(`mode "default"`)
	assert.Contains(t, c.say("/status"), `mode "default"`)

	// A load replays old answers, so an agent that can resume is asked to.
	c.restart()
	assert.Equal(t, "blue", c.say("recall"))
	assert.Equal(t, "initialize 1, resume, set_mode default, prompt", c.calls())

	// A lost session is either of two errors.
	for _, code := range []string{"-32002", "-32603"} {
		c.quirk("lost " + code)
		assert.Regexp(t, "failed.*/retry", c.say("crash"))
		c.calls()
		assert.Regexp(t, "(?s)^nothing.*a new one began", c.say("recall"))
		assert.Equal(t, "initialize 1, resume, new, set_mode default, prompt", c.calls())
		assert.Contains(t, c.lastPrompt()[0].Text, "phone")
		assert.Equal(t, "noted", c.say("remember red"))
	}

	c.say("/new")
	assert.Equal(t, "nothing", c.say("recall"))

	c.restart("--acp-mode", "plan")
	c.quirk("")
	assert.Equal(t, "plan", c.say("mode"))
}

func TestInteropACPLoadsALongSessionWithoutItsOldAnswers(t *testing.T) {
	c := scripted(t, "codex-acp")
	assert.Equal(t, "noted", c.say("remember blue"))
	assert.Equal(t, "initialize 1, new, set_mode workspace-write, prompt", c.calls())

	// The load replays 3,000 updates, and the Go SDK closes a connection past 1,024 that are queued.
	// Codex also falls back to approvals by a model.
	c.restart()
	assert.Equal(t, "blue", c.say("recall"))
	assert.Equal(t, "initialize 1, load, set_mode workspace-write, prompt", c.calls())

	c.quirk("lost -32603")
	c.restart()
	assert.Regexp(t, "(?s)^nothing.*a new one began", c.say("recall"))
	assert.Equal(t, "initialize 1, load, new, set_mode workspace-write, prompt", c.calls())

	// An agent that cannot be made to ask gets no prompt, however often the person tries.
	c.quirk("fixed mode")
	c.say("/new")
	for _, text := range []string{"mode", "/retry"} {
		assert.Contains(t, c.say(text), "its mode could not be set")
		assert.NotContains(t, c.calls(), "prompt")
	}
	c.quirk("")
	assert.Equal(t, "workspace-write", c.say("/retry"))
}

// OpenCode asks for nothing by default, and has no mode for it.
func TestInteropACPMakesOpenCodeAskUnlessThePersonHasChosen(t *testing.T) {
	c := scripted(t, "opencode acp")
	permission := decode[object](c.world, []byte(c.say("env OPENCODE_PERMISSION")))
	assert.Equal(t, "ask", permission["bash"])
	assert.Equal(t, "unset", c.say("env DISCORD_MCP_ACCESS_TOKEN"))

	c.env = append(c.env, `OPENCODE_PERMISSION={"bash":"deny"}`)
	c.restart()
	assert.Equal(t, `{"bash":"deny"}`, c.say("env OPENCODE_PERMISSION"))
}

func TestInteropACPFindsTheAnswerAmongAllThatAnAgentSends(t *testing.T) {
	c := scripted(t, "other")

	c.step("a missing login shows at a new session or at the first prompt", func(t *testing.T) {
		for _, quirk := range []string{"login at new", "login at prompt"} {
			c.quirk(quirk)
			assert.Regexp(t, "terminal.*log in.*/retry", c.say("tool works"), quirk)
		}
		c.quirk("")
		assert.Regexp(t, "^works", c.say("/retry"))
	})
	c.step("an unknown agent keeps its own default", func(t *testing.T) {
		assert.NotContains(t, c.calls(), "set_mode")
		assert.Contains(t, c.say("/status"), "own default")
		c.logs("own default")
	})
	c.step("the answer is the text after the last tool call, or else all", func(t *testing.T) {
		assert.Equal(t, "found", c.say("tool fo und"))
		assert.Equal(t, "Let me look.", c.say("tool"))
	})
	c.step("a warning is a notice and no part of the answer", func(t *testing.T) {
		assert.Equal(t, "the answer", c.say("warn"))
	})
	c.step("only a whole message is a command of the agent's own", func(t *testing.T) {
		assert.Equal(t, "my own command /compact", c.say("/compact"))
		assert.Equal(t, "my own command /compact", c.sayIn(c.discord.ChannelID, "/compact"))
		for _, post := range []discordtest.Post{{Forward: "/logout"}, {Files: []discordtest.File{discordtest.Paste("/logout")}}} {
			assert.Equal(t, "seen", c.answerTo(c.discord.Post(post)).Text)
			assert.Contains(t, c.lastPrompt()[0].Text, "/logout")
		}
	})
	c.step("an agent that takes no images gets the path of one", func(t *testing.T) {
		m := c.discord.Post(discordtest.Post{Text: "look", Files: []discordtest.File{screenshot(t)}})
		assert.Equal(t, "seen", c.answerTo(m).Text)
		assert.FileExists(t, savedFile(t, c.lastPrompt()[0].Text))
	})
	c.step("a line that cannot be parsed stays out of the log", func(t *testing.T) {
		assert.Equal(t, "after the noise", c.say("babble"))
		assert.NotContains(t, c.runner.Log(), "PRIVATE")
	})
	c.step("thousands of updates and a line over 10 MiB leave the connection open", func(t *testing.T) {
		c.calls()
		assert.Equal(t, "after the flood", c.say("flood"))
		assert.Equal(t, "after the long line", c.say("huge"))
		assert.Equal(t, "prompt, prompt", c.calls())
	})
}

func screenshot(t *testing.T) discordtest.File {
	var data bytes.Buffer
	require.NoError(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, 4, 4))))
	return discordtest.File{Name: "screen.png", Data: data.Bytes(), Width: 4, Height: 4}
}

func TestInteropACPCarriesFilesAndShowsProgress(t *testing.T) {
	c := scripted(t, "gemini --acp")
	d := c.discord

	// An audio block fails the whole prompt, and Gemini loses images that come with resource blocks.
	c.step("images are blocks, and other files are paths in the text", func(t *testing.T) {
		files := []discordtest.File{screenshot(t), {Name: "notes.pdf", Data: []byte("%PDF")}, {Name: "song.ogg", Data: []byte("OggS")}}
		assert.Equal(t, "seen", c.answerTo(d.Post(discordtest.Post{Text: "look", Files: files})).Text)
		blocks := c.lastPrompt()
		require.Len(t, blocks, 2)
		assert.Equal(t, promptBlock{Type: "image", MimeType: "image/png", Data: files[0].Data}, blocks[1])
		paths := savedAs.FindAllStringSubmatch(blocks[0].Text, -1)
		require.Len(t, paths, len(files))
		for i, file := range files {
			assert.Equal(t, file.Data, must(os.ReadFile(paths[i][1]))(t))
		}
	})
	c.step("each prompt names an outbox", func(t *testing.T) {
		assert.Equal(t, map[string]string{"chart.txt": "a chart"}, filesOf(c.answerTo(d.DM("draw"))))
	})
	c.step("progress has details in a DM, and only the kind of tool in a guild", func(t *testing.T) {
		require.NoError(t, syscall.Mkfifo(c.path("other-gate"), 0o600))
		private, public := d.DM("work gate"), d.Mention(d.ChannelID, "work other-gate")
		assert.Regexp(t, `(?s)Read the ledger.*Mend the ledger.*Edit ledger\.go.*off by one`, c.progressIn(d.DMChannelID, "ledger.go").Text)
		c.progressIn(d.ChannelID, "Editing")
		c.openGate("mended")
		shell(t, c.dir, "printf 'mended too' > other-gate")
		assert.Equal(t, "mended", c.answerTo(private).Text)
		assert.Equal(t, "mended too", c.answerTo(public).Text)
		for _, request := range d.Requests(discordtest.CreateMessage, discordtest.PatchMessage) {
			assert.False(t, request.ChannelID == d.ChannelID && strings.Contains(request.Body, "ledger"), request.Body)
		}
	})
}

// Closing its standard input does not end Gemini.
func TestInteropACPLeavesNoProcessOfAnAgentThatWillNotEnd(t *testing.T) {
	c := scripted(t, "gemini --acp")
	life := c.lifeline()
	assert.Equal(t, "noted", c.say("remember blue"))

	// An agent that ignores session/cancel is killed, and its session goes on.
	c.calls()
	c.discord.DM("hang")
	c.logs("hanging")
	assert.Contains(t, c.say("/stop"), "Stopped")
	assert.False(t, life.held())
	assert.Equal(t, "prompt, cancel", c.calls())
	assert.Equal(t, "blue", c.say("recall"))

	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		assert.Equal(t, "held", c.say("hold"))
		require.True(t, life.held())
		require.NoError(t, c.runner.Signal(signal))
		life.awaitRelease()
		c.runner.Exit(c.ctx)
		c.start()
	}
}

func TestInteropACPAsksForPermissionWithButtons(t *testing.T) {
	c := scripted(t, "claude-agent-acp")
	d := c.discord
	const all = "ask reject_always allow_always reject_once allow_once"

	c.step("an option is chosen by its kind, whatever its id and place", func(t *testing.T) {
		for label, kind := range map[string]string{"Allow": "allow_once", "Always allow": "allow_always", "Deny": "reject_once"} {
			asked, reply := c.decide(d.DM(all), label)
			assert.Equal(t, []string{"Allow", "Deny", "Always allow"}, labelsOf(asked))
			assert.Regexp(t, `(?s)Remove the build.*rm -r PRIVATE.*allow_always for rm in this project`, asked.Text)
			assert.Regexp(t, "^"+kind, reply)
		}
	})
	c.step("a kind may be missing", func(t *testing.T) {
		asked, reply := c.decide(d.DM("ask allow_once reject_always"), "Deny")
		assert.Equal(t, []string{"Allow", "Deny"}, labelsOf(asked))
		assert.Regexp(t, "^reject_always", reply)
		_, reply = c.decide(d.DM("ask allow_once"), "Deny")
		assert.Regexp(t, "^cancelled", reply)
	})
	c.step("a turn in a guild asks in the DM, with a link", func(t *testing.T) {
		m := d.Mention(d.ChannelID, all)
		asked, reply := c.decide(m, "Allow")
		assert.Contains(t, asked.Text, strings.Join([]string{"/channels", d.GuildID, d.ChannelID, m.ID}, "/"))
		assert.Equal(t, "allow_once", reply)
	})
	c.step("a denial that ends the turn with no text gets a reply", func(t *testing.T) {
		for _, stopReason := range []string{"end_turn", "cancelled"} {
			_, reply := c.decide(d.DM("sulk "+stopReason), "Deny")
			assert.Contains(t, reply, "You denied a permission", stopReason)
		}
	})
	c.step("a cancel answers the open request, and waits for the prompt", func(t *testing.T) {
		c.calls()
		turn := d.DM("hesitate")
		asked := c.openAsk()
		assert.Contains(t, c.say("/stop"), "Stopped")
		assert.ElementsMatch(t, []string{"prompt", "cancel", "permission cancelled", "returned"}, strings.Split(c.calls(), ", "))
		assert.Contains(t, c.answerTo(turn).Text, "stopped")
		c.closedAsk(asked.ID)
	})

	// A kill leaves no buttons that lead nowhere.
	turn := d.DM(all)
	asked := c.openAsk()
	c.kill(c.runner)
	c.start()
	assert.Contains(t, c.answerTo(turn).Text, "interrupted")
	c.closedAsk(asked.ID)

	// With no way to ask, it is denied.
	d.CloseDM(d.AuthorID, discordtest.CreateMessage, 50007)
	assert.Regexp(t, "(?s)^reject_once.*could not ask you", c.sayIn(d.ChannelID, all))
}
