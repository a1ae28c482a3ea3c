// Package launch builds Earshot's programs from the checkout and runs them as child processes. It is
// exported so that the demo, the acceptance tests and the benchmark can share it.
package launch

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Root returns the checkout that holds the current folder.
func Root() (string, error) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/earshot-mcp/earshot/core").Output()
	if err != nil {
		return "", fmt.Errorf("find the checkout (run this inside it, with Go installed): %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(out))), nil
}

// Build compiles the main package in a folder of the checkout, as make build does unless the flags ask for -race.
func Build(ctx context.Context, folder, binary string, flags ...string) error {
	root, err := Root()
	if err != nil {
		return err
	}
	build := exec.CommandContext(ctx, "go", append(append([]string{"build", "-buildvcs=false", "-o", binary}, flags...), ".")...)
	build.Dir = filepath.Join(root, folder)
	if !slices.Contains(flags, "-race") {
		build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS="+os.Getenv("GOFLAGS")+" -trimpath")
	}
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w\n%s", folder, err, out)
	}
	return nil
}

// Command returns a command that has the settings, each NAME=value, and none of the user's own.
func Command(home, binary string, settings []string, args ...string) *exec.Cmd {
	command := exec.Command(binary, args...)
	command.Env = append([]string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}, settings...)
	return command
}

// Quote makes text one word of a shell command.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
