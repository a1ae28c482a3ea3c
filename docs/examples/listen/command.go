//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// maxOutput is more than the longest reply, 16,000 characters, can take.
const maxOutput = 64 << 10

var errLongOutput = errors.New("its output is over 64 KiB")

// runCommand gives the text to a shell command on standard input, and returns what the command printed.
func runCommand(ctx context.Context, script, text string, timeout time.Duration) (string, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	defer time.AfterFunc(timeout, func() { abort(fmt.Errorf("it took over %v; see --exec-timeout", timeout)) }).Stop()

	output := &boundedOutput{abort: abort}
	command := exec.CommandContext(ctx, "sh", "-c", script)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(text), output, os.Stderr
	command.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, tokenVariable+"=") || strings.HasPrefix(setting, "DISCORD_TOKEN=")
	})
	// A session of its own lets one signal reach all that the shell has started, and keeps the terminal from them.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = time.Second // a daemon that the command leaves behind may hold the pipes open

	switch err := command.Run(); {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", err
	}
	return strings.TrimRight(strings.ToValidUTF8(string(output.bytes), "\uFFFD"), "\r\n"), nil
}

type boundedOutput struct {
	bytes []byte
	abort context.CancelCauseFunc
}

func (o *boundedOutput) Write(p []byte) (int, error) {
	if len(o.bytes)+len(p) > maxOutput {
		o.abort(errLongOutput)
		return 0, errLongOutput
	}
	o.bytes = append(o.bytes, p...)
	return len(p), nil
}
