//go:build unix

// Package listencli is the whole command line of earshot-listen, for another main to run.
//
// A source, either feeds or webhooks, stores events in the journal. Printing and answering each follow the
// journal at their own pace.
//
// This package is for users of the library.
package listencli

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/earshot-mcp/earshot/apps/internal/tether"
)

// softMemoryLimit makes the collector keep up with a large file, which passes through in pieces.
const softMemoryLimit = 28 << 20

// Main runs what args ask for; they do not include the program's name. Help and the log call the program by name.
// Main takes over the standard logger and the signals to stop, and sets a soft memory limit unless GOMEMLIMIT does.
// It returns after a signal, --help or --unsubscribe. It ends the process with 2 for wrong flags, and with 1 after
// any other failure.
func Main(name string, args []string) {
	log.SetFlags(0)
	if !tether.Attached() { // "earshot up" labels the lines itself
		log.SetPrefix(name + ": ")
	}
	o, err := parseOptions(name, args, os.Stdout)
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err != nil {
		log.Printf("%v (--help lists the flags)", err)
		tether.Tell(tether.Report{Lasting: err.Error()})
		os.Exit(2)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	if err := run(ctx, o); err != nil && ctx.Err() == nil {
		if lasting(err) {
			tether.Tell(tether.Report{Lasting: err.Error()})
		}
		log.Fatal(err)
	}
}
