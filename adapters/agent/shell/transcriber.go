//go:build unix

package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/earshot-mcp/earshot/adapters/agent/internal/process"
	"github.com/earshot-mcp/earshot/core/runner"
)

const (
	maxTranscript  = 256 << 10 // hours of speech
	transcribeTime = 10 * time.Minute
)

var errSlow = errors.New("it took over 10 minutes")

// Transcriber is a runner.Transcriber whose command gets a voice note on standard input, and prints its words.
// The command has 10 minutes and 256 KiB, and nothing that it starts outlasts it. The fields are as in Config.
type Transcriber struct {
	Command string
	Dir     string
	Env     []string
	Stderr  io.Writer
}

var _ runner.Transcriber = Transcriber{}

// Transcribe implements runner.Transcriber.
func (t Transcriber) Transcribe(ctx context.Context, path string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, transcribeTime, errSlow)
	defer cancel()
	// The command gets the file itself, since a decoder may have to seek. O_NONBLOCK is for a FIFO in its place.
	note, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", fmt.Errorf("the voice note cannot be read: %w", errors.Unwrap(err))
	}
	defer note.Close()
	out := newOutput(maxTranscript)
	p, err := start(process.Spec{
		Script: t.Command, Dir: t.Dir, Env: withoutVariables(t.Env), Stdin: note, Stdout: out, Stderr: t.Stderr,
	})
	if err != nil {
		return "", err
	}
	defer p.Kill()
	if err := await(ctx, p, out); err != nil {
		return "", err
	}
	return out.take(), nil
}
