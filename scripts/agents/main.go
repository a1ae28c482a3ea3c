// Command agents runs the published coding agents behind the built worker, server and runner, the simulated
// Discord and a fake model. Start it with make agents. It needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

func main() {
	only := flag.String("only", "claude,codex,gemini,opencode", "the `agents` to run")
	keep := flag.Bool("keep", false, "keep the folder with the logs and the model's requests, even if all went well")
	inside := flag.String("inside", "", "set by the program itself: its `folder`, once it is in the namespace")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	chosen, err := choose(*only)
	switch {
	case err != nil:
	case flag.NArg() > 0:
		err = errors.New("name the agents with -only")
	case *inside == "":
		err = isolate(ctx, *only, *keep)
	default:
		err = runAll(ctx, *inside, chosen)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "agents:", err)
		os.Exit(1)
	}
}

func choose(names string) (chosen []agent, err error) {
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(agents, func(a agent) bool { return a.name == strings.TrimSpace(name) })
		if i < 0 {
			return nil, fmt.Errorf("-only takes claude, codex, gemini and opencode, not %q", name)
		}
		chosen = append(chosen, agents[i])
	}
	return chosen, nil
}

func runAll(ctx context.Context, dir string, chosen []agent) error {
	if err := checkIsolation(); err != nil {
		return err
	}
	var failed []string
	for _, a := range chosen {
		fmt.Println(a.name)
		if err := run(ctx, dir, a); err != nil {
			fmt.Printf("  FAILED: %v\n", err)
			failed = append(failed, a.name)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("failed: %s", strings.Join(failed, ", "))
	}
	return nil
}

// run goes on after a check that fails, but not after one that timed out, since its turn is still in the way.
func run(ctx context.Context, dir string, a agent) error {
	s, err := setStage(ctx, filepath.Join(dir, "bin"), filepath.Join(dir, a.name), a)
	defer s.close()
	if err != nil {
		return err
	}
	failures := 0
	for _, c := range checks(a) {
		began := time.Now()
		ctx, cancel := context.WithTimeout(ctx, stepTimeout)
		err := c.run(s, ctx)
		over := ctx.Err() != nil
		cancel()
		if err == nil {
			fmt.Printf("  ok    %-58s %5.1f s\n", c.name, time.Since(began).Seconds())
			continue
		}
		fmt.Printf("  FAIL  %s: %v\n", c.name, err)
		if failures++; over {
			return errors.New("the other checks were left out")
		}
	}
	if failures > 0 {
		return fmt.Errorf("%d of its checks", failures)
	}
	return nil
}
