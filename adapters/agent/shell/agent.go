//go:build unix

package shell

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/earshot-mcp/earshot/adapters/agent/internal/process"
	"github.com/earshot-mcp/earshot/core/runner"
)

// maxPlainOutput is more than the longest reply, 16,000 characters, can take.
const maxPlainOutput = 64 << 10

var errClosed = errors.New("the runner is stopping")

// Config describes the command.
type Config struct {
	Command string    // for sh -c
	Dir     string    // where it runs; empty means the current folder
	Env     []string  // its whole environment, apart from the turn's variables
	Stderr  io.Writer // written to by several commands at once; nil discards
	// Chat gives the command the session's variables and room for a long answer. It also decides about what a
	// finished command leaves in the background: with Chat that lives until Close or the end of this program, and
	// without Chat it is left alone.
	Chat bool
}

// Agent is a runner.Agent that runs a command once for each turn.
type Agent struct {
	config Config
	closed context.Context
	close  context.CancelFunc
	mu     sync.Mutex     // orders the start of a command and Close
	alive  sync.WaitGroup // the commands of which something still runs
}

var _ runner.Agent = (*Agent)(nil)

// New returns an Agent, which starts nothing before its first turn.
func New(config Config) *Agent {
	a := &Agent{config: config}
	a.closed, a.close = context.WithCancel(context.Background())
	return a
}

// Describe implements runner.Agent. It leaves out the command, which may hold a secret.
func (a *Agent) Describe() string { return "A shell command, which does not ask before it acts." }

// Run implements runner.Agent.
func (a *Agent) Run(ctx context.Context, turn runner.Turn, _ runner.Watcher) (runner.Answer, error) {
	if err := context.Cause(ctx); err != nil {
		return runner.Answer{}, err
	}
	out := newOutput(maxPlainOutput)
	if a.config.Chat {
		out = newOutput(runner.MaxAnswer)
	}
	p, err := a.start(turn, out)
	if err != nil {
		return runner.Answer{}, err
	}
	err = await(ctx, p, out)
	if a.closed.Err() != nil {
		p.Kill()
		err = errClosed // even if the command took SIGTERM well, its answer is not whole
	}
	if !a.config.Chat {
		p.Release()
	}
	switch text := out.take(); {
	case err == nil:
		return runner.Answer{Text: text}, nil
	case !a.config.Chat:
		return runner.Answer{}, err
	case errors.Is(err, out.overflow):
		return runner.Answer{Text: text, End: runner.Exhausted}, nil
	default:
		return runner.Answer{Text: text}, err
	}
}

func (a *Agent) start(turn runner.Turn, out *output) (*process.Process, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed.Err() != nil {
		return nil, errClosed
	}
	p, err := start(process.Spec{
		Script: a.config.Command, Dir: a.config.Dir, Env: environment(a.config, turn),
		Stdin: strings.NewReader(turn.Prompt), Stdout: out, Stderr: a.config.Stderr,
	})
	if err != nil {
		return nil, err
	}
	a.alive.Go(func() {
		select {
		case <-p.Gone():
		case <-a.closed.Done():
			p.Kill()
		}
	})
	return p, nil
}

// Close ends the running commands and, with Chat, what earlier ones left behind. It returns when they are gone.
func (a *Agent) Close() {
	a.mu.Lock()
	a.close()
	a.mu.Unlock()
	a.alive.Wait()
}
