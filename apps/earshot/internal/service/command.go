//go:build unix

// Package service installs `earshot up` as a systemd user unit or a launchd agent.
package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"

	"github.com/earshot-mcp/earshot/apps/internal/upstate"
)

// Command is `earshot service`.
type Command struct {
	Install   installCommand   `cmd:"" help:"Run 'earshot up' in the background, now and after a reboot."`
	Uninstall uninstallCommand `cmd:"" help:"Stop the service and remove it. Settings and messages stay."`
}

type installCommand struct {
	Host string `help:"Address that the server listens on." default:"127.0.0.1"`
	Port uint16 `help:"Port that the server listens on." default:"3000"`
}

func (c installCommand) Run(ctx context.Context) error {
	m, err := managerFor(runtime.GOOS)
	if err != nil {
		return err
	}
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	j, err := newJob(binary, "up", "--host="+c.Host, "--port="+strconv.Itoa(int(c.Port)))
	if err != nil {
		return err
	}
	return install(ctx, m, j, os.Stdout)
}

type uninstallCommand struct{}

func (uninstallCommand) Run(ctx context.Context) error {
	m, err := managerFor(runtime.GOOS)
	if err != nil {
		return err
	}
	return uninstall(ctx, m, os.Stdout)
}

// install changes nothing until every check has passed.
func install(ctx context.Context, m manager, j job, out io.Writer) error {
	stateDir, err := checkSettings(j.environment)
	if err != nil {
		return err
	}
	if _, err := installed(m.file()); err != nil {
		return err
	}
	if err := m.reach(ctx); err != nil {
		return fmt.Errorf("%w\nWithout it, run `earshot up` in tmux or under a supervisor of your own", err)
	}
	_, running, err := upstate.Read(stateDir)
	if err != nil {
		return err
	}
	if running && !m.active(ctx) {
		return errors.New("`earshot up` is already running outside the service; stop it with Ctrl-C, and install again")
	}
	if err := write(m.file(), m.render(j)); err != nil {
		return err
	}
	if err := m.start(ctx); err != nil {
		return fmt.Errorf("wrote %s, but could not start it: %w\nInstall again, or run `earshot service uninstall`",
			m.file(), err)
	}
	fmt.Fprintf(out, "Wrote %s and started it.\nCheck it:  earshot status\n%s", m.file(), m.advice(ctx))
	for _, name := range leftBehind() {
		fmt.Fprintf(out, "The service does not get this shell's %s, which may hold a secret. "+
			"If it is needed, see docs/deploy/README.md.\n", name)
	}
	return nil
}

func uninstall(ctx context.Context, m manager, out io.Writer) error {
	present, err := installed(m.file())
	if err != nil {
		return err
	}
	if !present {
		fmt.Fprintln(out, "The service is not installed.")
		return nil
	}
	if err := m.reach(ctx); err != nil {
		return fmt.Errorf("%w\nThe service may still run, so %s stays; if it does not, delete that file", err, m.file())
	}
	if err := m.remove(ctx); err != nil {
		return err
	}
	fmt.Fprintf(out, "Stopped the service and removed %s. Your settings and messages stay.\n", m.file())
	return nil
}
