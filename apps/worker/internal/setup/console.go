//go:build unix

package setup

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/earshot-mcp/earshot/apps/worker/internal/show"
)

// console talks on standard error, which leaves standard output to the result.
type console struct {
	interactive bool // only then may a question be asked
	editor      *term.Terminal
}

func newConsole() *console {
	return &console{
		interactive: term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd())),
		editor: term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{os.Stdin, os.Stderr}, ""),
	}
}

// say writes one line. Names come from Discord's users, so it is made harmless.
func (*console) say(format string, args ...any) {
	fmt.Fprintln(os.Stderr, show.Safe(fmt.Sprintf(format, args...)))
}

func (c *console) ask(ctx context.Context, prompt string) (string, error) {
	c.editor.SetPrompt(prompt)
	return inRawMode(ctx, c.editor.ReadLine)
}

func isYes(answer string) bool {
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}

func (c *console) askSecret(ctx context.Context, prompt string) (string, error) {
	return inRawMode(ctx, func() (string, error) { return c.editor.ReadPassword(prompt) })
}

// inRawMode turns echo off before the prompt shows, and restores the terminal however the read ends.
func inRawMode(ctx context.Context, read func() (string, error)) (string, error) {
	fd := int(os.Stdin.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", fmt.Errorf("prepare the terminal: %w", err)
	}
	line, err := await(ctx, read)
	_ = term.Restore(fd, before) // it fails only if the terminal is gone
	if err != nil {              // Ctrl-C, Ctrl-D or a signal
		fmt.Fprintln(os.Stderr)
		return "", errStopped
	}
	return strings.TrimSpace(line), nil
}

// await leaves a read behind when ctx ends, since one from standard input cannot be cancelled.
func await(ctx context.Context, read func() (string, error)) (string, error) {
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return line, err
	case <-ctx.Done():
		return "", errStopped
	}
}
