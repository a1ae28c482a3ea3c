//go:build unix

package acceptance

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/term"
)

// keyboard is a person at a pseudo-terminal in which a program runs.
type keyboard struct {
	*world
	program *exec.Cmd
	keys    *os.File
	modes   *term.State // before the program ran
	screen  *bufio.Reader
	seen    string
}

func (w *world) atTerminal(program *exec.Cmd) *keyboard {
	keys, tty, err := pty.Open()
	require.NoError(w, err)
	k := &keyboard{world: w, program: program, keys: keys, screen: bufio.NewReader(keys)}
	k.modes = must(term.GetState(int(keys.Fd())))(w)
	program.Stdin, program.Stdout, program.Stderr = tty, tty, tty
	program.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	require.NoError(w, program.Start())
	require.NoError(w, tty.Close()) // so that reading ends with the program
	kill := func() { _ = syscall.Kill(-program.Process.Pid, syscall.SIGKILL) }
	spare := context.AfterFunc(w.ctx, kill)
	w.Cleanup(func() {
		if spare(); program.ProcessState == nil {
			kill()
			_ = program.Wait()
		}
		_ = keys.Close()
		assert.NotContains(w, k.seen, w.discord.Token)
	})
	return k
}

// read returns what appears from now on, up to and including text.
func (k *keyboard) read(text string) string {
	k.Helper()
	from := len(k.seen)
	for !strings.HasSuffix(k.seen[from:], text) {
		b, err := k.screen.ReadByte()
		require.NoError(k, err, "%q never came after:\n%s", text, k.seen)
		k.seen += string([]byte{b})
	}
	return k.seen[from:]
}

// answer waits for a prompt, types, and returns what led up to the prompt.
func (k *keyboard) answer(prompt, typed string) string {
	k.Helper()
	shown := k.read(prompt)
	must(k.keys.WriteString(typed))(k)
	return shown
}

func (k *keyboard) code() string {
	k.Helper()
	k.read("\nSend this code to the bot in a DM: ")
	return strings.TrimSpace(k.read("\n"))
}

// exit returns the exit code. The terminal must be as it was found.
func (k *keyboard) exit() int {
	k.Helper()
	rest, _ := k.screen.ReadString(0) // Linux ends with an error, not EOF
	k.seen += rest
	_ = k.program.Wait() // the exit code says the same
	assert.Equal(k, k.modes, must(term.GetState(int(k.keys.Fd())))(k))
	return k.program.ProcessState.ExitCode()
}
