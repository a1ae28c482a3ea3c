// Command demo lets you chat with an agent through the real worker, server and runner, with Discord simulated.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
)

type options struct {
	acp, mode, exec, dir string
	// typed says that a person gives the input. Piped lines are held back until it is their turn.
	typed bool
}

func (o options) ownAgent() bool { return o.acp != "" || o.exec != "" }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	o, err := parse(os.Args[1:])
	if err == nil {
		input, _ := os.Stdin.Stat()
		o.typed = input != nil && input.Mode()&os.ModeCharDevice != 0
		err = run(ctx, o, os.Stdin, os.Stdout)
	}
	if err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "demo:", harmless(err.Error()))
		os.Exit(1)
	}
}

func parse(args []string) (o options, err error) {
	flags := flag.NewFlagSet("demo", flag.ExitOnError)
	flags.StringVar(&o.acp, "acp", "", "your own agent: a `COMMAND` that speaks the Agent Client Protocol")
	flags.StringVar(&o.mode, "acp-mode", "", "the `ID` of that agent's mode")
	flags.StringVar(&o.exec, "exec", "", "your own agent: a shell `COMMAND` that reads a message and prints the answer")
	flags.StringVar(&o.dir, "dir", "", "the `FOLDER` in which the agent works; without it, an empty one that is removed at the end")
	_ = flags.Parse(args) // it exits on an error
	flags.Visit(func(f *flag.Flag) {
		if strings.TrimSpace(f.Value.String()) == "" {
			err = fmt.Errorf("-%s is empty", f.Name)
		}
	})
	switch {
	case flags.NArg() > 0:
		err = fmt.Errorf(`%q is not a flag; a command with spaces needs quotes: make demo ARGS="-acp 'gemini --acp'"`, flags.Arg(0))
	case o.acp != "" && o.exec != "":
		err = errors.New("give -acp or -exec, not both")
	case o.mode != "" && o.acp == "":
		err = errors.New("-acp-mode needs -acp")
	}
	return o, err
}

func run(ctx context.Context, o options, in io.Reader, out io.Writer) error {
	fmt.Fprintln(out, "Earshot demo. Discord is SIMULATED on this machine; the worker, the server and the runner are real.")
	switch {
	case !o.ownAgent():
		fmt.Fprintln(out, `The agent follows a script, and has no model. For your own: make demo ARGS="-acp 'COMMAND'"`)
	case o.dir == "":
		fmt.Fprintln(out, "Your agent runs as you, in an empty folder that is removed at the end. -dir FOLDER names another.")
	default:
		fmt.Fprintf(out, "Your agent runs as you, in %q. What it does there is real.\n", o.dir)
	}
	fmt.Fprintln(out, "Building and starting (the first build takes a minute or two)...")
	s, err := setStage(ctx, o)
	defer s.close()
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "Type a DM to the bot and press Enter. /help lists the commands; Ctrl-D ends the demo.")
	return newChat(s, o.typed, out).run(ctx, in)
}
