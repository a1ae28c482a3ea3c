//go:build unix

// Package statedir guards the worker's private folder, its lock and its sockets.
package statedir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
)

// ErrBusy says that a worker is already running there.
var ErrBusy = errors.New("another worker is already running")

// Dir is a state folder that this process has to itself.
type Dir struct {
	path string
	lock *flock.Flock
}

// StorePath returns where the SQLite store of a state folder lies.
func StorePath(dir string) string { return filepath.Join(dir, "earshot.sqlite") }

// Open makes the folder or tightens it to 0700, and locks it.
func Open(path string) (*Dir, error) {
	syscall.Umask(0o077) // so that no file or socket is open to others, even for a moment
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("MCP_EVENTS_STATE_DIR cannot be made: %w", err)
	}
	if err := checkOwn(path); err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o700); err != nil {
		return nil, fmt.Errorf("MCP_EVENTS_STATE_DIR cannot be made private: %w", err)
	}
	lock := flock.New(filepath.Join(path, "worker.lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("MCP_EVENTS_STATE_DIR cannot be locked: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("%w in %s; stop it, or give this one another MCP_EVENTS_STATE_DIR", ErrBusy, path)
	}
	return &Dir{path, lock}, nil
}

func checkOwn(path string) error {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return fmt.Errorf("MCP_EVENTS_STATE_DIR: %w", err)
	case !info.IsDir():
		return fmt.Errorf("MCP_EVENTS_STATE_DIR (%s) is a symlink or a file; name a real folder", path)
	case int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid():
		return fmt.Errorf("MCP_EVENTS_STATE_DIR (%s) belongs to another user; run the worker as that user, or chown the folder", path)
	}
	return nil
}

// BeginRun names this run of the worker, and returns the name of the one before it. That one has
// ended, or it would still hold the lock.
func (d *Dir) BeginRun() (run, predecessor string, err error) {
	path := filepath.Join(d.path, "worker.run")
	before, _ := os.ReadFile(path) // without it, the predecessor's lease just runs out
	run = rand.Text()
	return run, string(before), os.WriteFile(path, []byte(run), 0o600)
}

// Close gives up the lock.
func (d *Dir) Close() error { return d.lock.Close() }
