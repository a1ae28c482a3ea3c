//go:build unix

package up

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/earshot-mcp/earshot/adapters/socket"
	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/internal/tether"
	"github.com/earshot-mcp/earshot/apps/internal/upstate"
	"github.com/earshot-mcp/earshot/core/report"
)

const (
	// lastWords is how long a dead child's output may go on. What the runner started can hold the pipe open.
	lastWords = 2 * time.Second

	firstProbe, slowestProbe = 10 * time.Millisecond, time.Second
)

// launcher makes processes of the parts.
type launcher struct {
	binary string
	plan   plan
	port   *port
	lock   *os.File
	out    *output
}

func (l launcher) start(part, bearer string) (*child, error) {
	var (
		args      []string
		listeners []*os.File
	)
	switch part {
	case upstate.Worker:
		args = []string{"worker", "run"}
	case upstate.Server:
		args, listeners = l.plan.serverArgs(), l.port.files
	case upstate.Runner:
		args = l.plan.runnerArgs(l.port.localURL)
	}
	log, stderr, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	command := exec.Command(l.binary, args...)
	command.Env = l.plan.environmentOf(part, os.Environ(), bearer)
	command.Stderr = stderr // standard output is dropped: the runner prints the messages there
	// Without the terminal, a child gets no Ctrl-C of its own, and so stops only when its turn comes.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	line, err := tether.Start(command, l.lock, listeners)
	if err != nil {
		_ = log.Close()
		return nil, err
	}
	c := newChild(command.Process.Pid, func(signal syscall.Signal) {
		_ = command.Process.Signal(signal) // it may have just ended
	})
	go l.watch(part, c, command, line, log)
	return c, nil
}

func (l launcher) watch(part string, c *child, command *exec.Cmd, line *tether.Line, log *os.File) {
	alive, died := context.WithCancel(context.Background())
	if part == upstate.Worker {
		go l.probeWorker(alive, c)
	}
	relayed := make(chan struct{})
	go func() {
		defer close(relayed)
		l.out.relay(part, log)
	}()
	var end ending
	for told, ok := line.Next(); ok; told, ok = line.Next() {
		if told.Ready {
			c.becomeReady(told.Secret)
		}
		end.lasting = cmp.Or(told.Lasting, end.lasting)
	}
	err := command.Wait()
	died()
	_ = line.Close()
	select {
	case <-relayed:
	case <-time.After(lastWords):
	}
	_ = log.Close()
	end.status, end.clean = command.ProcessState.String(), err == nil
	if end.lasting == "" && command.ProcessState.ExitCode() == program.ExitLasting {
		end.lasting = end.status
	}
	c.ended <- end
}

// probeWorker asks as a server would, since the worker's log says nothing at some levels.
func (l launcher) probeWorker(ctx context.Context, c *child) {
	for wait := firstProbe; ; wait = min(wait+wait/4, slowestProbe) {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
		if l.plan.workerHealth(ctx).Healthy {
			c.becomeReady("")
			return
		}
	}
}

func (p plan) workerHealth(ctx context.Context) report.Health {
	worker := socket.NewClient(p.link.Socket, p.link.Owner)
	defer worker.Close()
	return worker.Health(ctx)
}
