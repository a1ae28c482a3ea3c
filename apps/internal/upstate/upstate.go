//go:build unix

// Package upstate is what a running "earshot up" publishes in the state folder, for doctor and status.
package upstate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// RunnerFile is the runner's --db, in the state folder.
const RunnerFile = "listen.sqlite"

// The names of the parts.
const (
	Worker = "worker"
	Server = "server"
	Runner = "runner"
)

const (
	stateFile = "up.json"
	lockFile  = "up.lock"
	// partsFile stays locked until the last child of an "earshot up" has ended, also if that was killed.
	partsFile = "up.parts.lock"

	maxState = 1 << 20
	// readerGrace outlasts a Read, which holds the lock for a moment.
	readerGrace = 500 * time.Millisecond
	// partsGrace outlasts the children of an "earshot up" that was killed.
	partsGrace = 30 * time.Second
)

// State holds no secret.
type State struct {
	URL   string    `json:"url"` // of the MCP endpoint, as this machine reaches it; empty at the very start
	Since time.Time `json:"since"`
	Path  string    `json:"path"` // the PATH on which the runner looks for the agent
	Parts []Part    `json:"parts"`
}

// Part is one child process.
type Part struct {
	Name     string `json:"name"`
	PID      int    `json:"pid"` // zero while it does not run
	Ready    bool   `json:"ready"`
	Restarts int    `json:"restarts"`
	LastExit string `json:"lastExit,omitempty"` // such as "exit status 1" or "signal: killed"
}

// Read returns what was published last, which is the zero State if "earshot up" never ran there.
func Read(stateDir string) (state State, running bool, err error) {
	lock, err := os.Open(filepath.Join(stateDir, lockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return state, false, nil
	}
	if err != nil {
		return state, false, err
	}
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	_ = lock.Close()
	if running = errors.Is(err, syscall.EWOULDBLOCK); err != nil && !running {
		return state, false, fmt.Errorf("try %s: %w", lock.Name(), err)
	}
	file, err := os.Open(filepath.Join(stateDir, stateFile))
	if errors.Is(err, fs.ErrNotExist) {
		return state, running, nil
	}
	if err != nil {
		return state, running, err
	}
	defer file.Close()
	if err := json.NewDecoder(io.LimitReader(file, maxState)).Decode(&state); err != nil {
		return State{}, running, fmt.Errorf("read %s: %w", file.Name(), err)
	}
	return state, running, nil
}

// ErrRunning says that the state folder is taken.
var ErrRunning = errors.New("another earshot up is already running")

// Claim is the right to publish in a state folder. It ends with the process.
type Claim struct {
	dir         string
	lock, parts *os.File
}

// Take makes the folder if need be, and claims it. It waits for the children of an earlier claim to end.
func Take(ctx context.Context, stateDir string) (*Claim, error) {
	if err := os.MkdirAll(stateDir, 0o700); err != nil {
		return nil, err
	}
	info, err := os.Lstat(stateDir)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return nil, fmt.Errorf("%s is a symlink, or belongs to another user; name a real folder of your own", stateDir)
	}
	lock, err := hold(ctx, filepath.Join(stateDir, lockFile), readerGrace)
	if err != nil {
		return nil, err
	}
	c := &Claim{dir: stateDir, lock: lock}
	if err = c.Publish(State{Since: time.Now()}); err == nil { // what the last one published is no longer true
		c.parts, err = hold(ctx, filepath.Join(stateDir, partsFile), partsGrace)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return c, nil
}

func hold(ctx context.Context, path string, patience time.Duration) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, ErrRunning)
	defer cancel()
	for {
		if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return file, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errors.Join(fmt.Errorf("lock %s: %w", path, err), file.Close())
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return nil, errors.Join(context.Cause(ctx), file.Close())
		}
	}
}

// ForParts returns the file that each child must inherit and keep open.
func (c *Claim) ForParts() *os.File { return c.parts }

// Publish replaces the state in one step.
func (c *Claim) Publish(state State) error {
	content, err := json.Marshal(state)
	if err != nil {
		return err
	}
	path := filepath.Join(c.dir, stateFile)
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Close gives the folder up. What was published last stays.
func (c *Claim) Close() error { return errors.Join(c.parts.Close(), c.lock.Close()) }
