// Package program is how Earshot's programs start, log and end.
package program

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/earshot-mcp/earshot/apps/internal/tether"
)

// ExitLasting is EX_CONFIG. A service manager should not restart after it.
const ExitLasting = 78

type lasting struct{ error }

func (l lasting) Unwrap() error { return l.error }

// Lasting marks an error that a restart cannot mend.
func Lasting(err error) error {
	if err == nil {
		return nil
	}
	return lasting{err}
}

// IsLasting reports whether the error was marked by Lasting.
func IsLasting(err error) bool { return errors.As(err, new(lasting)) }

// running is the name that Main was given.
var running string

// Name returns what the running program is called. A hint that names a command uses it, since another
// main on the same command line may keep another store.
func Name() string { return running }

// Main runs the command that args choose from cli, a kong grammar. The command's context
// ends at a signal to stop. Further ones change nothing: a terminal and a supervisor often both send one.
func Main[CLI any](cli *CLI, name, description string, args []string) {
	running = name
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	parser := kong.Must(cli,
		kong.Name(name), kong.Description(description), kong.Vars{"version": name + " " + Version()},
		kong.BindTo(ctx, (*context.Context)(nil)), kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
	command, err := parser.Parse(args)
	parser.FatalIfErrorf(err)
	if err := command.Run(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		if IsLasting(err) || cannotListen(err) {
			tether.Tell(tether.Report{Lasting: err.Error()})
		}
		if IsLasting(err) {
			os.Exit(ExitLasting)
		}
		os.Exit(1)
	}
}

// cannotListen reports whether a port is taken, say. That ends a program with 1, but "earshot up" gives up on it.
func cannotListen(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op == "listen"
}

// Logger returns the program's log, on standard error.
func Logger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}
