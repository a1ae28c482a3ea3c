//go:build unix && !linux

package process

import (
	"os"
	"syscall"
)

func executable() (string, error) { return os.Executable() }

func adoptOrphans() bool { return false }

func scriptAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
