//go:build unix

package shell_test

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/agent/shell"
	"github.com/earshot-mcp/earshot/core/runner"
)

var (
	env  = []string{"PATH=" + os.Getenv("PATH"), "EARSHOT_EVENT_ID=stale", "EARSHOT_OUTBOX=stale", "EARSHOT_URL=kept"}
	turn = runner.Turn{
		EventID: "evt", Author: 1, Conversation: 2, Prompt: "$(echo hi) `x`",
		Session: runner.Session{ID: "uuid", Turn: 3}, Folders: runner.Folders{Files: "/in", Outbox: "/out"},
	}
)

// rig is an Agent whose standard error is a pipe, which ends only when all of its processes are gone.
type rig struct {
	*shell.Agent
	t    *testing.T
	dir  string
	far  *os.File
	near *bufio.Reader
}

func newRig(t *testing.T, chat bool, command string) *rig {
	near, far, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, near.SetReadDeadline(time.Now().Add(time.Minute)))
	r := &rig{t: t, dir: t.TempDir(), far: far, near: bufio.NewReader(near)}
	r.Agent = shell.New(shell.Config{Command: command, Dir: r.dir, Env: env, Stderr: far, Chat: chat})
	t.Cleanup(func() { r.Close(); near.Close(); far.Close() })
	return r
}

func (r *rig) run() (runner.Answer, error) { return r.Run(r.t.Context(), turn, nil) }

func (r *rig) untilAllEnded() string {
	r.far.Close()
	rest, err := io.ReadAll(r.near)
	require.NoError(r.t, err)
	return string(rest)
}

// gate is a FIFO at which a command can wait. The function returned lets it go on.
func (r *rig) gate() func() {
	path := filepath.Join(r.dir, "gate")
	require.NoError(r.t, syscall.Mkfifo(path, 0o600))
	gate, err := os.OpenFile(path, os.O_RDWR, 0)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { gate.Close() })
	return func() {
		_, err := gate.WriteString("\n")
		require.NoError(r.t, err)
	}
}

func TestOutcomes(t *testing.T) {
	t.Parallel()
	const variables = "env | grep ^EARSHOT_ | sed s/EARSHOT_// | sort | xargs"
	const ids = "AUTHOR_ID=1 CONVERSATION=2 EVENT_ID=evt "
	crash := &runner.Failure{Cause: runner.Crashed, Detail: "exit status 3"}
	for _, c := range []struct {
		command, text string
		chat          bool
		err           error
	}{
		{command: "cat", text: turn.Prompt},
		{command: `printf ' a\377b \r\n\n'`, text: " a\uFFFDb "},
		{command: variables, text: ids + "URL=kept"},
		{command: variables, chat: true, text: ids + "FILES=/in OUTBOX=/out SESSION=uuid TURN=3 URL=kept"},
		{command: "echo half; exit 3", err: crash},
		{command: "echo half; exit 3", chat: true, text: "half", err: crash},
		{command: "no-such-program", chat: true, err: &runner.Failure{Cause: runner.Missing, Detail: "exit status 127"}},
		{command: "/", chat: true, err: &runner.Failure{Cause: runner.Missing, Detail: "exit status 126"}},
	} {
		answer, err := newRig(t, c.chat, c.command).run()
		require.Equal(t, c.err, err, c.command)
		require.Equal(t, runner.Answer{Text: c.text}, answer, c.command)
	}
}

func TestPlainOutputEndsAt64KiB(t *testing.T) {
	t.Parallel()
	answer, err := newRig(t, false, "head -c 65536 /dev/zero").run()
	require.NoError(t, err)
	require.Len(t, answer.Text, 65536)
	for _, command := range []string{"head -c 65537 /dev/zero", "yes; sleep 600"} {
		r := newRig(t, false, command)
		answer, err = r.run()
		require.EqualError(t, err, "its output is over 64 KiB")
		require.Zero(t, answer)
		r.untilAllEnded()
	}
}

func TestAnEndlessPrinterIsExhausted(t *testing.T) {
	t.Parallel()
	r := newRig(t, true, "cat /dev/zero; sleep 600")
	answer, err := r.run()
	require.NoError(t, err)
	require.Equal(t, runner.Exhausted, answer.End)
	require.Equal(t, runner.MaxAnswer, len(answer.Text))
	r.untilAllEnded()
}

func TestAnInterruptedTurnFailsWithWhatWasSaid(t *testing.T) {
	t.Parallel()
	for _, want := range []string{"context canceled", "the runner is stopping"} {
		r := newRig(t, true, "trap 'exit 0' TERM; echo half; (echo >&2; exec sleep 600) & wait 2>/dev/null")
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		if want != "context canceled" {
			interrupt = r.Close
		}
		go func() {
			_, _ = r.near.ReadByte()
			interrupt()
		}()
		answer, err := r.Run(ctx, turn, nil)
		require.EqualError(t, err, want)
		require.Equal(t, "half", answer.Text)
		_, err = r.Run(ctx, turn, nil)
		require.EqualError(t, err, want)
		require.Empty(t, r.untilAllEnded(), "the second turn must not start")
	}
}

func TestWithoutChatADaemonIsLeftAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, false, "(read x <gate; echo alive >&2) & echo started")
	open := r.gate()
	answer, err := r.run()
	require.NoError(t, err)
	require.Equal(t, "started", answer.Text)
	r.Close()
	open()
	require.Equal(t, "alive\n", r.untilAllEnded())
}

func TestWithChatADaemonLivesAndPrintsUntilClose(t *testing.T) {
	t.Parallel()
	r := newRig(t, true, "(read x <gate; head -c 9000000 /dev/zero && echo alive >&2; sleep 600) & echo started")
	open := r.gate()
	answer, err := r.run()
	require.NoError(t, err)
	require.Equal(t, "started", answer.Text)
	open()
	line, err := r.near.ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "alive\n", line)
	r.Close()
	r.untilAllEnded()
}

func TestTranscriber(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "1.ogg")
	require.NoError(t, os.WriteFile(path, []byte("some words\n"), 0o600))
	transcribe := func(ctx context.Context, command, path string) (string, error) {
		return shell.Transcriber{Command: command, Env: env}.Transcribe(ctx, path)
	}
	text, err := transcribe(t.Context(), `tr a-z A-Z; echo $EARSHOT_OUTBOX`, path)
	require.NoError(t, err)
	require.Equal(t, "SOME WORDS", text)

	for command, want := range map[string]string{"cat; exit 1": "exit status 1", "yes": "its output is over 256 KiB"} {
		text, err = transcribe(t.Context(), command, path)
		require.EqualError(t, err, want)
		require.Empty(t, text)
	}
	_, err = transcribe(t.Context(), "cat", strings.TrimSuffix(path, ".ogg"))
	require.EqualError(t, err, "the voice note cannot be read: no such file or directory")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = transcribe(ended, "sleep 600", path)
	require.ErrorIs(t, err, context.Canceled)
}
