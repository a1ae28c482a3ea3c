//go:build unix

package up

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/term"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/apps/internal/tether"
)

const noTerminal = `there are no settings in %[1]s or in the environment, and no terminal to ask on. Do one of these:
  - Run "%[2]s" or "%[2]s setup" in a terminal.
  - Script it: %[2]s setup --token-stdin --author YOUR_USER_ID --acp AGENT_COMMAND < token.txt
  - In a checkout, run "make demo", which needs no Discord account.
docs/getting-started.md has the steps`

// hasSettings does not count a token alone, which is what setup starts from.
func hasSettings() bool {
	for _, name := range []string{"worker.env", "server.env"} {
		if _, err := os.Stat(filepath.Join(settings.Dir(), name)); !errors.Is(err, fs.ErrNotExist) {
			return true
		}
	}
	return os.Getenv("DISCORD_EXPECTED_BOT_ID") != "" || os.Getenv("MCP_EVENTS_AUTHOR_ID") != ""
}

// setUp runs "earshot setup" on the terminal. As a process of its own, it takes the token with it when it ends.
func setUp(ctx context.Context, binary, address string) error {
	if !term.IsTerminal(syscall.Stdin) || !term.IsTerminal(syscall.Stderr) {
		return program.Lasting(fmt.Errorf(noTerminal, settings.Dir(), os.Args[0]))
	}
	command := exec.CommandContext(ctx, binary, "setup", "--for-up="+address)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) } // so that it restores the terminal
	command.WaitDelay = tether.StopGrace
	line, err := tether.Start(command, nil, nil)
	if err != nil {
		return fmt.Errorf("start setup: %w", err)
	}
	defer line.Close()
	if command.Wait() != nil {
		err := errors.New("setup did not finish, so nothing was started")
		if command.ProcessState.ExitCode() == program.ExitLasting {
			return program.Lasting(err)
		}
		return err
	}
	fmt.Fprint(os.Stderr, "\nStarting Earshot now. Ctrl-C stops it.\n")
	return nil
}
