//go:build unix

package process

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// outputDelay bounds the wait for the end of the output, since a daemon that the script left may hold it open.
const outputDelay = time.Second

// Spec says what to run. A stream that is nil is the null device, and one that is an *os.File is passed as it is.
// Any other is copied by a goroutine, which may write until Kill or Release returns or Gone is closed.
type Spec struct {
	Script string   // for sh -c
	Dir    string   // empty means the current folder
	Env    []string // the whole environment; nothing is inherited
	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer
}

// Process is a script and all that it starts. Its methods may be called at any time, from any goroutine, and again.
type Process struct {
	keeper  *exec.Cmd
	orders  *os.File
	streams *streams
	err     error         // the script's, once exited is closed
	exited  chan struct{} // the script has ended
	gone    chan struct{}
}

// Start runs the script in a session of its own, which has no terminal.
func Start(spec Spec) (*Process, error) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		return nil, err
	}
	self, err := executable()
	if err != nil {
		return nil, err
	}
	// Without this, the error would blame the keeper's program.
	if _, err := os.Stat(cmp.Or(spec.Dir, ".") + "/."); err != nil {
		return nil, fmt.Errorf("its working folder cannot be entered: %w", errors.Unwrap(err))
	}

	s := new(streams)
	theirOrders, orders := s.pipeIn()
	reports, theirReports := s.pipeOut()
	files := []*os.File{theirOrders, theirReports, s.input(spec.Stdin), s.output(spec.Stdout), s.output(spec.Stderr)}
	keeper := &exec.Cmd{
		Path:        self,
		Args:        []string{keeperName, shell, spec.Script},
		Dir:         spec.Dir,
		Env:         append([]string{}, spec.Env...),
		ExtraFiles:  files,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // a signal to the caller's group must not reach it
	}
	if err = s.err; err == nil {
		err = keeper.Start()
	}
	closeAll(s.theirs)
	if err != nil {
		closeAll(s.ours)
		return nil, err
	}
	s.start()
	p := &Process{keeper: keeper, orders: orders, streams: s, exited: make(chan struct{}), gone: make(chan struct{})}
	go p.watch(reports)
	return p, nil
}

func (p *Process) watch(reports io.Reader) {
	var pid int
	var status syscall.WaitStatus
	if _, err := fmt.Fscan(reports, &pid, &status); err != nil {
		p.err = errKeeperLost
		if pid > 0 {
			_ = syscall.Kill(-pid, syscall.SIGKILL)
		}
	} else if status != 0 {
		p.err = exitError(status)
	}
	close(p.exited)
	_ = p.keeper.Wait()
	p.streams.finish()
	close(p.gone)
}

// Wait waits for the script itself, and then up to a second for the end of its output. What the script has left in
// the background runs on. An error has the method ExitCode() int, which gives -1 if a signal ended the script.
func (p *Process) Wait() error {
	<-p.exited
	within(outputDelay, p.streams.drained)
	return p.err
}

// Kill ends the script and all that it started, and returns when they are gone.
func (p *Process) Kill() {
	_ = p.orders.Close()
	p.awaitKeeper()
}

// Release lets what the script has left behind run on, even after the calling program. Call it after Wait.
func (p *Process) Release() {
	_, _ = p.orders.Write([]byte{0}) // fails if there is nothing to release
	p.streams.close()
	p.awaitKeeper()
}

// Gone is closed when nothing of the script runs any more, or it has been released.
func (p *Process) Gone() <-chan struct{} { return p.gone }

func (p *Process) awaitKeeper() {
	_ = p.keeper.Process.Signal(syscall.SIGCONT) // in case it was stopped
	if !within(grace+patience+2*outputDelay, p.gone) {
		_ = p.keeper.Process.Kill()
	}
}

// within reports whether done was closed in time.
func within(limit time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
