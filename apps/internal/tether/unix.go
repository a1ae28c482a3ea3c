//go:build unix

package tether

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"
)

// variable holds the number of listeners that a child inherits.
const variable = "EARSHOT_TETHER"

// The child's files.
const (
	parentFD = 3 + iota
	lockFD
	firstListenerFD
)

// StopGrace is how long a child may take to stop.
const StopGrace = 10 * time.Second

// maxReports bounds all that one child reports.
const maxReports = 1 << 20

// Line is the parent's end.
type Line struct {
	file    *os.File
	reports *json.Decoder
}

// Start starts a command that calls Attach. The child keeps lock, which may be nil, open for as long as it lives.
func Start(command *exec.Cmd, lock *os.File, listeners []*os.File) (*Line, error) {
	ours, theirs, err := pair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	if lock == nil {
		lock = theirs // its number must not be left free for another file
	}
	command.Env = append(command.Environ(), variable+"="+strconv.Itoa(len(listeners)))
	command.ExtraFiles = append([]*os.File{theirs, lock}, listeners...)
	if err := command.Start(); err != nil {
		_ = ours.Close()
		return nil, err
	}
	return &Line{ours, json.NewDecoder(io.LimitReader(ours, maxReports))}, nil
}

func pair() (ours, theirs *os.File, err error) {
	// macOS cannot make the sockets close-on-exec in one step, and a sibling that got our end would keep it open.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "child"), os.NewFile(uintptr(fds[1]), "parent"), nil
}

// Next waits for a report. It returns false once the child has ended.
func (l *Line) Next() (report Report, ok bool) {
	err := l.reports.Decode(&report)
	return report, err == nil
}

// Close lets go of the child.
func (l *Line) Close() error { return l.file.Close() }

// Attach is the child's part, and comes first in main. What the child starts inherits nothing of the tether.
func Attach() {
	count, err := strconv.Atoi(os.Getenv(variable))
	if err != nil {
		return
	}
	_ = os.Unsetenv(variable)
	for fd := parentFD; fd < firstListenerFD+count; fd++ {
		syscall.CloseOnExec(fd)
		if fd >= firstListenerFD {
			listeners = append(listeners, os.NewFile(uintptr(fd), "listener"))
		}
	}
	parent = os.NewFile(parentFD, "parent")
	// Once the parent has gone, a line of the log would otherwise end the process in the middle of its stop.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		_, _ = io.Copy(io.Discard, parent)
		_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
		time.Sleep(StopGrace)
		os.Exit(1)
	}()
}
