//go:build unix

package up

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/internal/tether"
	"github.com/earshot-mcp/earshot/apps/internal/upstate"
)

const (
	firstWait, longestWait = 250 * time.Millisecond, 30 * time.Second
	// steady is how long a part must have run for its next death to count as the first.
	steady = time.Minute
	// killGrace is for a process that is stuck in the kernel.
	killGrace = lastWords + time.Second
)

// child is one run of a part.
type child struct {
	pid    int
	signal func(syscall.Signal)
	ready  chan string // the server's carries its bearer secret
	ended  chan ending
}

func newChild(pid int, signal func(syscall.Signal)) *child {
	return &child{pid: pid, signal: signal, ready: make(chan string, 1), ended: make(chan ending, 1)}
}

func (c *child) becomeReady(bearer string) {
	select {
	case c.ready <- bearer:
	default:
	}
}

type ending struct {
	status  string // such as "exit status 1"
	clean   bool
	lasting string // the cause, if a restart cannot mend it
}

// supervisor keeps the parts running.
type supervisor struct {
	start     func(part, bearer string) (*child, error)
	publish   func(upstate.State) error
	say       func(text string)
	whenReady []string

	mu        sync.Mutex
	state     upstate.State
	bearer    string
	served    chan struct{} // closed once the worker and the server have been ready together
	announced bool
}

// run returns once all parts have ended: after ctx has, or after a failure that a restart cannot mend.
func (s *supervisor) run(ctx context.Context, state upstate.State, parts []string) error {
	s.state, s.served = state, make(chan struct{})
	for _, name := range parts {
		s.state.Parts = append(s.state.Parts, upstate.Part{Name: name})
	}
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	turns, stopped := make([]chan struct{}, len(parts)), make([]chan error, len(parts))
	for i, name := range parts {
		turns[i], stopped[i] = make(chan struct{}), make(chan error, 1)
		go func() {
			c, err := s.keep(running, i, name)
			if err != nil {
				fail(err)
			}
			<-turns[i]
			stopped[i] <- s.stop(i, name, c)
		}()
	}
	<-running.Done()
	// Each part stops while those that it calls still answer.
	var failures []error
	for i := range slices.Backward(parts) {
		close(turns[i])
		failures = append(failures, <-stopped[i])
	}
	if cause := context.Cause(running); program.IsLasting(cause) {
		return cause
	}
	s.say("Earshot has stopped.")
	return errors.Join(failures...)
}

// keep starts a part again and again until ctx ends, and returns its child if that still runs.
func (s *supervisor) keep(ctx context.Context, i int, name string) (*child, error) {
	if name == upstate.Runner {
		select {
		case <-s.served:
		case <-ctx.Done():
		}
	}
	for restarts, wait := 0, firstWait; ctx.Err() == nil; restarts, wait = restarts+1, min(2*wait, longestWait) {
		began := time.Now()
		c, end := s.runOnce(ctx, i, name, restarts)
		if c != nil {
			return c, nil
		}
		s.noteEnd(i, end)
		if end.lasting != "" {
			cause := printable(strings.Join(strings.Fields(end.lasting), " "))
			return nil, program.Lasting(fmt.Errorf("the %s cannot go on: %s", name, cause))
		}
		if time.Since(began) >= steady {
			wait = firstWait
		}
		if ctx.Err() == nil {
			s.say(fmt.Sprintf("The %s has ended (%s). It starts again in %v.", name, end.status, wait))
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return nil, nil
}

// runOnce returns the child if ctx ends first, and otherwise how the child ended.
func (s *supervisor) runOnce(ctx context.Context, i int, name string, restarts int) (*child, ending) {
	s.mu.Lock()
	bearer := s.bearer
	s.mu.Unlock()
	c, err := s.start(name, bearer)
	if err != nil {
		return nil, ending{status: err.Error()}
	}
	s.change(i, func(p *upstate.Part) { p.PID, p.Restarts = c.pid, restarts })
	for {
		select {
		case bearer := <-c.ready:
			s.noteReady(i, bearer)
		case end := <-c.ended:
			return nil, end
		case <-ctx.Done():
			return c, ending{}
		}
	}
}

func (s *supervisor) stop(i int, name string, c *child) error {
	if c == nil {
		return nil
	}
	c.signal(syscall.SIGTERM)
	select {
	case end := <-c.ended:
		s.noteEnd(i, end)
		// A child that has only just started has no handler for the signal yet.
		if end.clean || end.status == "signal: "+syscall.SIGTERM.String() {
			return nil
		}
		return fmt.Errorf("the %s failed as it stopped (%s)", name, end.status)
	case <-time.After(tether.StopGrace):
	}
	c.signal(syscall.SIGKILL)
	select {
	case end := <-c.ended:
		s.noteEnd(i, end)
	case <-time.After(killGrace):
	}
	return fmt.Errorf("the %s did not stop within %v, and was killed", name, tether.StopGrace)
}

func (s *supervisor) noteEnd(i int, end ending) {
	s.change(i, func(p *upstate.Part) { p.PID, p.Ready, p.LastExit = 0, false, end.status })
}

func (s *supervisor) noteReady(i int, bearer string) {
	var news []string
	s.change(i, func(p *upstate.Part) {
		if p.Ready = true; p.Name == upstate.Server {
			s.bearer = bearer
		}
		waiting := slices.IndexFunc(s.state.Parts, func(p upstate.Part) bool { return !p.Ready })
		if waiting < 0 || s.state.Parts[waiting].Name == upstate.Runner {
			select {
			case <-s.served:
			default:
				close(s.served)
			}
		}
		if s.announced {
			news = []string{"The " + p.Name + " is back."}
		} else if waiting < 0 {
			news, s.announced = s.whenReady, true
		}
	})
	for _, text := range news { // only now, so that whoever reads it finds the same in the state folder
		s.say(text)
	}
}

// change edits a part under the lock, and publishes the result.
func (s *supervisor) change(i int, edit func(*upstate.Part)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.state.Parts[i])
	if err := s.publish(s.state); err != nil { // a full disk, say, which is no reason to stop answering
		s.say("Doctor and status will be out of date: " + err.Error())
	}
}
