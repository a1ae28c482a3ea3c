//go:build unix

// Command earshot is all of Earshot in one binary. With no arguments it runs setup if need be, and then the worker,
// the server and the runner of your agent.
package main

import (
	"os"
	"slices"
	"strings"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/internal/tether"
	"github.com/earshot-mcp/earshot/apps/listen/listencli"
	"github.com/earshot-mcp/earshot/apps/server/servercli"
	"github.com/earshot-mcp/earshot/apps/worker/workercli"
)

const name = "earshot"

func main() {
	tether.Attach()
	run(os.Args[1:])
}

func run(args []string) {
	first := ""
	if len(args) > 0 {
		first = args[0]
	}
	switch {
	case first == "help":
		run(slices.Concat(args[1:], []string{"--help"}))
	case first == "worker":
		workercli.Main(name+" worker", args[1:], workercli.Options{})
	case first == "server":
		servercli.Main(name+" server", args[1:])
	case first == "listen":
		listencli.Main(name+" listen", args[1:])
	case slices.Contains(workerCommands(), commandIn(args)):
		workercli.Main(name, args, workercli.Options{})
	case first == "" || strings.HasPrefix(first, "-") && !slices.Contains([]string{"-h", "--help", "--version"}, first):
		// As kong's default command, up would also take a mistyped one, and kong would suggest no correction.
		run(append([]string{"up"}, args...))
	default:
		program.Main(new(cli), name, description, args)
	}
}

// commandIn looks past --env-file, which the worker's commands also take before their name.
func commandIn(args []string) string {
	switch {
	case len(args) > 2 && args[0] == "--env-file":
		return args[2]
	case len(args) > 1 && strings.HasPrefix(args[0], "--env-file="):
		return args[1]
	case len(args) > 0:
		return args[0]
	}
	return ""
}
