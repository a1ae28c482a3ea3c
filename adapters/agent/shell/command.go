//go:build unix

package shell

import (
	"context"
	"errors"

	"github.com/earshot-mcp/earshot/adapters/agent/internal/process"
	"github.com/earshot-mcp/earshot/core/runner"
)

// The shell's own exit codes.
const (
	notExecutable = 126
	notFound      = 127
)

type exit interface {
	error
	ExitCode() int
}

func start(spec process.Spec) (*process.Process, error) {
	p, err := process.Start(spec)
	if err != nil {
		return nil, &runner.Failure{Cause: runner.Missing, Detail: err.Error()}
	}
	return p, nil
}

// await waits for a command. If ctx ends or the output overflows, it first ends all that the command has started.
func await(ctx context.Context, p *process.Process, out *output) error {
	exited := make(chan error, 1)
	go func() { exited <- p.Wait() }()
	var err error
	select {
	case err = <-exited:
	case <-ctx.Done():
	case <-out.full:
	}
	switch {
	case ctx.Err() != nil:
		p.Kill()
		return context.Cause(ctx)
	case out.overflowed():
		p.Kill()
		return out.overflow
	case err == nil:
		return nil
	}
	failure := &runner.Failure{Cause: runner.Crashed, Detail: err.Error()}
	if e, ok := errors.AsType[exit](err); ok && (e.ExitCode() == notExecutable || e.ExitCode() == notFound) {
		failure.Cause = runner.Missing
	}
	return failure
}
