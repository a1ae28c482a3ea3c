//go:build unix

package process

import (
	"fmt"
	"syscall"
)

// errKeeperLost stands for the script's status if its keeper died first. The script is then killed.
const errKeeperLost = exitError(syscall.SIGKILL)

// exitError is how a script ended, in the words of os/exec.
type exitError syscall.WaitStatus

func (e exitError) ExitCode() int { return syscall.WaitStatus(e).ExitStatus() }

func (e exitError) Error() string {
	switch status := syscall.WaitStatus(e); {
	case status.CoreDump():
		return fmt.Sprintf("signal: %v (core dumped)", status.Signal())
	case status.Signaled():
		return fmt.Sprintf("signal: %v", status.Signal())
	default:
		return fmt.Sprintf("exit status %d", status.ExitStatus())
	}
}
