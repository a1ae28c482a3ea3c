package launch

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Process is a running program whose log can be waited on.
type Process struct {
	*os.Process
	ended chan struct{}
	code  int

	mu    sync.Mutex
	lines []string
	grown chan struct{}
}

// Start starts the command and collects its standard error.
func Start(command *exec.Cmd) (*Process, error) {
	stderr, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, err
	}
	p := &Process{Process: command.Process, ended: make(chan struct{}), grown: make(chan struct{})}
	go func() {
		for reader := bufio.NewReaderSize(stderr, bufio.MaxScanTokenSize); ; {
			line, _, err := reader.ReadLine() // a longer line comes in pieces
			if err != nil {
				break
			}
			p.mu.Lock()
			p.lines = append(p.lines, string(line))
			close(p.grown)
			p.grown = make(chan struct{})
			p.mu.Unlock()
		}
		_ = command.Wait() // the exit code says the same
		p.code = command.ProcessState.ExitCode()
		close(p.ended)
	}()
	return p, nil
}

// Await returns the first log line, past or future, that holds all the parts.
func (p *Process) Await(ctx context.Context, parts ...string) (string, error) {
	return p.AwaitNth(ctx, 1, parts...)
}

// AwaitNth returns the nth such line.
func (p *Process) AwaitNth(ctx context.Context, n int, parts ...string) (string, error) {
	for seen, over := 0, false; ; {
		p.mu.Lock()
		fresh, grown := p.lines[seen:], p.grown
		p.mu.Unlock()
		for _, line := range fresh {
			if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
				if n--; n == 0 {
					return line, nil
				}
			}
		}
		if seen += len(fresh); over {
			return "", fmt.Errorf("the program ended before it logged %q:\n%s", parts, p.Log())
		}
		select {
		case <-grown:
		case <-p.ended:
			over = true
		case <-ctx.Done():
			return "", fmt.Errorf("wait for %q in the log: %w", parts, ctx.Err())
		}
	}
}

// URL waits until a server listens, and returns its endpoint.
func (p *Process) URL(ctx context.Context) (string, error) {
	line, err := p.Await(ctx, "server ready")
	_, url, _ := strings.Cut(line, "url=")
	return url, err
}

// Log returns all that was logged so far.
func (p *Process) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Join(p.lines, "\n")
}

// Ended is closed when the program has ended.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// Exit waits for the program to end and returns its exit code. It kills the program when ctx ends.
func (p *Process) Exit(ctx context.Context) int {
	defer context.AfterFunc(ctx, func() { _ = p.Kill() })()
	<-p.ended
	return p.code
}

// Stop asks the program to stop, and returns its exit code.
func (p *Process) Stop(ctx context.Context) int {
	_ = p.Signal(syscall.SIGTERM) // it fails only if the program has ended already
	return p.Exit(ctx)
}
