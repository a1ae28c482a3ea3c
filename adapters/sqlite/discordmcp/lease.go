//go:build unix

package discordmcp

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Running reports whether discord-mcp's worker holds its lease in a state folder. The lease is an SQLite
// transaction, which is a lock on the file; asking the kernel about it takes no lock and writes nothing.
func Running(dir string) (bool, error) {
	file, err := os.Open(filepath.Join(dir, "worker-lease.sqlite"))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock); err != nil {
		return false, err
	}
	return lock.Type != syscall.F_UNLCK, nil
}
