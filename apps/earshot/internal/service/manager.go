//go:build unix

package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	// stopSeconds is how long `earshot up` gets to end its children in order, before all are killed.
	stopSeconds = 120
	// patience is how long a manager may take over one request, which may include such a stop.
	patience = (stopSeconds + 30) * time.Second
)

// manager is a system's service manager.
type manager interface {
	// file is where the service's file belongs.
	file() string
	render(job) string
	// reach fails unless the manager is there and answers this user.
	reach(context.Context) error
	// active reports whether the service has a process.
	active(context.Context) bool
	// start enables the service and starts it from its file, after stopping it if it runs.
	start(context.Context) error
	// remove stops the service and deletes its file.
	remove(context.Context) error
	// advice says where the log is, and when the service runs.
	advice(context.Context) string
}

func managerFor(system string) (manager, error) {
	home, err := os.UserHomeDir()
	switch {
	case err != nil:
		return nil, err
	case !filepath.IsAbs(home):
		return nil, fmt.Errorf("HOME is %q, and must be an absolute path", home)
	case system == "linux":
		return systemd{home}, nil
	case system == "darwin":
		return launchd{home}, nil
	}
	return nil, fmt.Errorf("a service needs Linux or macOS; on %s, run `earshot up` under a supervisor of your own", system)
}

// run returns what a manager's program printed.
func run(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	command.WaitDelay = time.Second
	output, err := command.CombinedOutput()
	said := strings.TrimSpace(string(output))
	if err != nil {
		return "", fmt.Errorf("`%s %s`: %w", program, strings.Join(args, " "), withWords(err, said))
	}
	return said, nil
}

func withWords(err error, said string) error {
	if said == "" {
		return err
	}
	return fmt.Errorf("%.500s (%w)", said, err)
}

// exitCode returns -1 for a program that did not exit by itself.
func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return -1
}
