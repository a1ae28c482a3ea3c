package acceptance

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// notifier has a settings file without the token, and no worker yet.
func notifier(t *testing.T, settings ...string) *world {
	w := newWorld(t, settings...)
	w.discord.SetNonceWindow(0) // Discord must not hide a double
	w.fileWithMode(".config/earshot/worker.env", strings.Join(w.settings, "\n"), 0o600)
	return w
}

// fromCron returns `earshot notify` with no more environment than cron gives.
func (w *world) fromCron(input string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(binDir, "earshot"), append([]string{"notify"}, args...)...)
	command.Env = []string{"HOME=" + w.home, "PATH=/usr/bin:/bin", "GORACE=atexit_sleep_ms=0"}
	command.Dir, command.Stdin = w.home, strings.NewReader(input)
	return command
}

// notified holds the command to its exit code, and returns all that it printed.
func (w *world) notified(code int, input string, args ...string) string {
	w.Helper()
	var out strings.Builder
	command := w.fromCron(input, args...)
	command.Stdout = &out
	p := w.spawn(command)
	require.Equal(w, code, p.Exit(w.ctx), p.Log())
	return out.String() + p.Log()
}

func (w *world) notifications() (texts []string) {
	for _, m := range w.discord.BotMessages(w.discord.DMChannelID) {
		texts = append(texts, m.Text)
	}
	return texts
}

func TestNotifySendsWordsInputAndFilesOnceForEachKey(t *testing.T) {
	w := notifier(t, speechFeatures)
	w.startWorker()
	w.fileWithMode("a, b.txt", "report", 0o600)

	for range 2 {
		assert.Empty(t, w.notified(0, "unread", "one,", "two", "-", "$HOME"))
	}
	assert.Empty(t, w.notified(0, "caf\xe9\nopen\n", "-"))
	assert.Empty(t, w.notified(0, "", "--key", "k", "--", "-5 degrees"))
	assert.Contains(t, w.notified(0, "-5 degrees\n", "-", "--key", "k"), "Already sent")
	assert.Regexp(t, "another message.*another --key", w.notified(1, "", "PRIVATE", "--key", "k"))
	assert.Empty(t, w.notified(0, "", "--file", "a, b.txt"))

	require.Equal(t, []string{"one, two - $HOME", "one, two - $HOME", "caf\ufffd\nopen", "-5 degrees", ""}, w.notifications())
	files := w.discord.Show(w.discord.BotMessages("")[4].ID).Files
	require.Len(t, files, 1)
	assert.Equal(t, "report", string(files[0].Data))
}

func TestNotifyRefusesBadInputWithoutAWorker(t *testing.T) {
	w := notifier(t, speechFeatures)
	huge := w.fileWithMode("PRIVATE.bin", "", 0o600)
	require.NoError(t, os.Truncate(huge, 1<<36))

	assert.Contains(t, w.notified(1, ""), "nothing to send")
	assert.Contains(t, w.notified(1, " \n", "-"), "nothing to send")
	assert.Regexp(t, "16000 characters.*--file", w.notified(1, strings.Repeat("é", 16_001), "-"))
	assert.Regexp(t, "10 MiB.*smaller", w.notified(1, "", "--file", huge))
	assert.Contains(t, w.notified(1, "", "--file", "PRIVATE.txt"), "--file number 1: no such file")
	assert.Contains(t, w.notified(1, "", "--file", w.home), "name a plain file")
	assert.Contains(t, w.notified(1, "", "text", "--key", ""), "key must have 1 to 64")
	assert.Regexp(t, "not running.*`earshot up`.*--key", w.notified(1, "", "PRIVATE", "--wait", "0s"))
	assert.Regexp(t, "(?s)MCP_EVENTS_OWNER.*--env-file", w.notified(78, "", "text", "--env-file", w.fileWithMode("e", "", 0o600)))

	endless := w.fromCron("", "-")
	zeros := must(os.Open("/dev/zero"))(t)
	defer zeros.Close()
	endless.Stdin = zeros
	p := w.spawn(endless)
	assert.Equal(t, 1, p.Exit(w.ctx))
	assert.Contains(t, p.Log(), "16000 characters")
}

func TestNotifyNamesTheSettingThatStopsIt(t *testing.T) {
	for _, c := range []struct{ name, file, worker, want string }{
		{"notify off", "MCP_EVENTS_FEATURES=media", "", "add notify to MCP_EVENTS_FEATURES in .*worker.env, and restart"},
		{"media off", "MCP_EVENTS_FEATURES=notify", "", "add media to MCP_EVENTS_FEATURES"},
		{"not restarted", speechFeatures, "MCP_EVENTS_FEATURES=ask", "needs the notify feature.*; restart earshot"},
		{"preview", speechFeatures, "MCP_WRITE_MODE=preview", "MCP_WRITE_MODE is preview.*unset it"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := notifier(t, c.file)
			w.startWorker(strings.Fields(c.worker)...)
			assert.Regexp(t, c.want, w.notified(1, "", "PRIVATE", "--file", w.fileWithMode("f", "x", 0o600)))
			assert.Empty(t, w.notifications())
		})
	}
}

func TestNotifyWaitsForAWorkerAndFailsUnlessDiscordConfirms(t *testing.T) {
	w := notifier(t, speechFeatures)
	require.NoError(t, os.Mkdir(w.stateDir, 0o700))
	dying := must(net.Listen("unix", filepath.Join(w.stateDir, "worker.sock")))(t)
	p := w.spawn(w.fromCron("", "late", "--wait", patient.String()))
	go func() { // a command that never calls must not hang the test
		<-p.Ended()
		_ = dying.Close()
	}()
	require.NoError(t, must(dying.Accept())(t).Close())
	require.NoError(t, dying.Close())
	w.startWorker()
	require.Zero(t, p.Exit(w.ctx), p.Log())
	assert.Equal(t, []string{"late"}, w.notifications())

	w.discord.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Status: 502})
	assert.Regexp(t, "may or may not.*earshot review list", w.notified(1, "", "PRIVATE doubt"))
	w.discord.CloseDM(w.discord.AuthorID, discordtest.CreateMessage, 50007)
	assert.Regexp(t, "refused by Discord.*50007", w.notified(1, "", "PRIVATE refused"))
	assert.Len(t, w.notifications(), 1)
}
