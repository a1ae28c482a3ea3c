package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

const systemPath = "/usr/bin:/bin:/usr/sbin:/sbin"

// isolate builds the programs, and runs this one again where it can reach no network and see no other process.
func isolate(ctx context.Context, only string, keep bool) error {
	if out, err := inNamespace(ctx, "true").CombinedOutput(); err != nil {
		return fmt.Errorf("no agent was run, since a network namespace could not be made. "+
			"That needs Linux with user namespaces, unshare and ip: %w\n%s", err, out)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// Codex lets a command write anywhere in /tmp, so nothing there would be outside its folder.
	dir, err := os.MkdirTemp("/var/tmp", "earshot-agents")
	if err != nil {
		return err
	}
	if err := fillBin(ctx, filepath.Join(dir, "bin")); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	command := inNamespace(ctx, self, "-inside", dir, "-only", only)
	command.Dir, command.Stdout, command.Stderr = dir, os.Stdout, os.Stderr
	if err := command.Run(); err != nil || keep {
		fmt.Println("The logs and the model's requests are in", dir)
		return err
	}
	return os.RemoveAll(dir)
}

// inNamespace leaves a shell as process 1, to reap orphans. When it ends, the kernel ends all the others.
func inNamespace(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "unshare", append([]string{
		"--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child",
		"sh", "-c", `ip link set lo up && "$@"; exit $?`, "sh",
	}, args...)...)
	command.Env = []string{"PATH=" + systemPath}
	return command
}

// checkIsolation guards against -inside given by hand.
func checkIsolation() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("no agent was run, since the interface %s is up", i.Name)
		}
	}
	if os.Getppid() != 1 {
		return errors.New("no agent was run, since this is not the program's own namespace; leave out -inside")
	}
	return nil
}

// fillBin makes the folder that leads the agents' PATH, so that no agent of this machine's is ever started.
func fillBin(ctx context.Context, bin string) error {
	root, err := launch.Root()
	if err != nil {
		return err
	}
	node, err := exec.CommandContext(ctx, "node", "-p",
		`parseInt(process.versions.node) >= 22 ? process.execPath : process.exit(1)`).Output()
	if err != nil {
		return fmt.Errorf("this needs Node 22 or later on the PATH: %w", err)
	}
	links := map[string]string{"node": strings.TrimSpace(string(node))}
	for _, a := range agents {
		installed := strings.ReplaceAll(a.installed, "ARCH", strings.Replace(runtime.GOARCH, "amd64", "x64", 1))
		links[strings.Fields(a.command)[0]] = filepath.Join(root, "scripts/agents/node_modules", installed)
	}
	if err := os.Mkdir(bin, 0o700); err != nil {
		return err
	}
	for name, target := range links {
		// A shell passes over a dead link, and would go on to look in the system's folders.
		if _, err := exec.LookPath(target); err != nil {
			return fmt.Errorf("%s is not installed; run make agents: %w", name, err)
		}
		if err := os.Symlink(target, filepath.Join(bin, name)); err != nil {
			return err
		}
	}
	for _, app := range []string{"worker", "server", "listen"} {
		if err := launch.Build(ctx, "apps/"+app, filepath.Join(bin, "earshot-"+app)); err != nil {
			return err
		}
	}
	return nil
}
