package acceptance

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

// puppet is a command that notes each prompt in a file. It runs one that begins with "sh ", and repeats any other.
const puppet = `prompt=$(cat); printf '%s\0' "$prompt" >> prompts
	case $prompt in "sh "*) eval "${prompt#sh }";; *) printf %s "$prompt";; esac`

// atGate makes the puppet wait for openGate, and answer with its text.
const atGate = `sh echo at the gate >&2; cat gate`

const progressSign = "⏳"

// chat is a world with a runner.
type chat struct {
	*world
	dir    string   // where the agent works
	flags  []string // of every start
	env    []string // the runner's own settings
	runner *launch.Process
}

// newChat has all features on, and starts no runner.
func newChat(t *testing.T, flags ...string) *chat {
	return speaking(t, "MCP_EVENTS_FEATURES=all").chat(flags...)
}

// chatting starts a runner that gives DMs and the author's mentions to the puppet.
func chatting(t *testing.T, flags ...string) *chat {
	c := newChat(t, "--chat", "--exec", puppet)
	c.start(flags...)
	return c
}

func (w *world) chat(flags ...string) *chat {
	c := &chat{world: w, dir: filepath.Join(w.home, "my project"), flags: flags}
	require.NoError(w, os.Mkdir(c.dir, 0o700))
	require.NoError(w, os.Mkdir(c.dbFolder(), 0o700))
	require.NoError(w, syscall.Mkfifo(c.path("gate"), 0o600))
	return c
}

func (c *chat) dbFolder() string { return filepath.Join(c.home, "runner") }

func (c *chat) path(name string) string { return filepath.Join(c.dir, name) }

func (c *chat) runnerCommand(flags ...string) *exec.Cmd {
	common := []string{
		"--server", c.url, "--db", filepath.Join(c.dbFolder(), "listen.sqlite"), "--dir", c.dir,
		"--event", dms, "--event", mentions, "--allow-author", c.discord.AuthorID,
	}
	return c.command("listen", c.env, slices.Concat(common, c.flags, flags)...)
}

func (c *chat) start(flags ...string) { c.launch(c.runnerCommand(flags...)) }

func (c *chat) launch(command *exec.Cmd) {
	c.runner = c.spawn(command)
	c.logs("subscribed")
}

func (c *chat) restart(flags ...string) {
	c.stop(c.runner)
	c.start(flags...)
}

// step names a part of a test. The parts share the programs, and each builds on those before it.
func (c *chat) step(name string, part func(t *testing.T)) {
	whole := c.T
	passed := whole.Run(name, func(t *testing.T) {
		c.T = t
		defer func() { c.T = whole }()
		part(t)
	})
	if !passed {
		whole.FailNow()
	}
}

// logs waits for a line in the runner's log, which has the agent's standard error too.
func (c *chat) logs(parts ...string) string {
	c.Helper()
	return must(c.runner.Await(c.ctx, parts...))(c)
}

// repliesTo leaves out the progress message, which a slow machine adds to any turn.
func (c *chat) repliesTo(m discordtest.Message) []discordtest.Message {
	return slices.DeleteFunc(c.discord.Replies(m.ID), isProgress)
}

func isProgress(m discordtest.Message) bool { return strings.HasPrefix(m.Text, progressSign) }

// answerTo waits until the runner knows that its reply has arrived, so that a restart finds nothing left to do.
func (c *chat) answerTo(m discordtest.Message) discordtest.Shown {
	c.Helper()
	c.logs("reply to", c.eventID(m), "sent")
	replies := c.repliesTo(m)
	require.Len(c, replies, 1)
	return c.discord.Show(replies[0].ID)
}

// say sends a DM, and returns the text of its reply.
func (c *chat) say(text string) string {
	c.Helper()
	return c.answerTo(c.discord.DM(text)).Text
}

func (c *chat) sayIn(channelID, text string) string {
	c.Helper()
	return c.answerTo(c.discord.Mention(channelID, text)).Text
}

// progressIn waits until a conversation's progress message holds a text.
func (c *chat) progressIn(channelID, text string) (shown discordtest.Shown) {
	c.Helper()
	require.NoError(c, c.discord.Wait(c.ctx, func() bool {
		return slices.ContainsFunc(c.discord.BotMessages(channelID), func(m discordtest.Message) bool {
			shown = c.discord.Show(m.ID)
			return isProgress(m) && !shown.Deleted && strings.Contains(shown.Text, text)
		})
	}), "no progress message with %q", text)
	return shown
}

func (c *chat) openGate(text string) {
	c.Helper()
	c.within("nothing came to the gate", func() error { return os.WriteFile(c.path("gate"), []byte(text), 0) })
}

// within bounds a call that blocks in the kernel.
func (c *chat) within(complaint string, call func() error) {
	c.Helper()
	done := make(chan error, 1)
	go func() { done <- call() }()
	select {
	case err := <-done:
		require.NoError(c, err)
	case <-c.ctx.Done():
		require.FailNow(c, complaint)
	}
}

func (c *chat) read(name string) string { return string(must(os.ReadFile(c.path(name)))(c)) }

// prompts returns all that the puppet has been given.
func (c *chat) prompts() []string {
	return strings.Split(strings.TrimSuffix(c.read("prompts"), "\x00"), "\x00")
}

// lifeline is a FIFO in the agent's folder that processes hold open. Unlike a process id, it is not fooled by a zombie.
type lifeline struct {
	c  *chat
	fd int
}

func (c *chat) lifeline() lifeline {
	require.NoError(c, syscall.Mkfifo(c.path("lifeline"), 0o600))
	fd := must(syscall.Open(c.path("lifeline"), syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0))(c)
	c.Cleanup(func() { _ = syscall.Close(fd) })
	return lifeline{c, fd}
}

func (l lifeline) held() bool {
	_, err := syscall.Read(l.fd, make([]byte, 1))
	return errors.Is(err, syscall.EAGAIN)
}

func (l lifeline) awaitRelease() {
	l.c.Helper()
	require.NoError(l.c, syscall.SetNonblock(l.fd, false))
	l.c.within("a process of the agent lives on", func() error {
		_, err := syscall.Read(l.fd, make([]byte, 1))
		return errors.Join(err, syscall.SetNonblock(l.fd, true))
	})
}

func filesOf(m discordtest.Shown) map[string]string {
	files := map[string]string{}
	for _, file := range m.Files {
		files[file.Name] = string(file.Data)
	}
	return files
}
