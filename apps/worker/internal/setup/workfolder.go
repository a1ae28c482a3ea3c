//go:build unix

package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/earshot-mcp/earshot/apps/internal/settings"
)

const usualWorkFolder = "~/earshot-agent"

// chooseWorkFolder returns where the agent will work. The present folder is the default, or else a new one.
func (f folder) chooseWorkFolder(ctx context.Context, c *console) (string, error) {
	present := f.agent.get(settings.AgentDir)
	if !filepath.IsAbs(present) && !strings.HasPrefix(present, "~") { // it would depend on where setup was run
		present = ""
	}
	usual := cmp.Or(present, newWorkFolder())
	if c.interactive {
		c.say("")
		c.say("The agent works in one folder, and reads what is there unasked. Name a project, or press Enter.")
	}
	for {
		var answer string
		var err error
		if c.interactive {
			if answer, err = c.ask(ctx, "Working folder ["+usual+"]: "); err != nil {
				return "", err
			}
		}
		dir, err := f.workFolder(cmp.Or(unquoted(answer), usual))
		switch {
		case err == nil:
			return dir, nil
		case answer == "" && present != "" && errors.Is(err, errExposes): // the user has put it there by hand
			c.say("Warning: %v.", err)
			return dir, nil
		case !c.interactive:
			return "", fmt.Errorf("the agent's folder (--agent-dir names another): %w", err)
		}
		c.say("No luck: %v.", err)
	}
}

// unquoted takes a path as a terminal writes it when a folder is dropped on it.
func unquoted(path string) string {
	return strings.ReplaceAll(strings.Trim(path, `"'`), `\ `, " ")
}

// newWorkFolder passes over a folder that holds something, which the user has not offered to the agent.
func newWorkFolder() string {
	for name, n := usualWorkFolder, 2; ; name, n = usualWorkFolder+"-"+strconv.Itoa(n), n+1 {
		dir, _ := absolute(name) // workFolder reports a missing home
		if entries, err := os.ReadDir(dir); !exists(dir) || err == nil && len(entries) == 0 {
			return name
		}
	}
}

var errExposes = errors.New("the agent could read its secrets unasked")

// workFolder returns the absolute path of a folder that the agent may work in. It need not exist yet.
// The path is also returned with errExposes.
func (f folder) workFolder(path string) (string, error) {
	path = strings.TrimSpace(path)
	if rest, ok := strings.CutPrefix(path+"/", "$HOME/"); ok { // no shell has read an answer
		path = "~/" + rest
	}
	if path == "" {
		return "", errors.New("it is empty; name a folder")
	}
	dir, err := absolute(path)
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(path, "~") && path != "~" && !strings.HasPrefix(path, "~/") {
		return "", errors.New("only ~/ stands for a home folder here; write the whole path")
	}
	if _, err := (&file{values: map[string]string{settings.AgentDir: dir}}).text(); err != nil {
		return "", err
	}
	if home, err := os.UserHomeDir(); err == nil && holds(dir, home) {
		return dir, fmt.Errorf("%s is or holds your home folder, so %w", dir, errExposes)
	}
	for _, private := range [][2]string{{"settings", f.dir}, {"settings", settings.Dir()}, {"state", f.worker.values[stateDir]}} {
		if holds(dir, private[1]) || holds(private[1], dir) {
			return dir, fmt.Errorf("%s overlaps Earshot's %s folder, %s, so %w", dir, private[0], private[1], errExposes)
		}
	}
	there, _ := existingPart(dir)
	if info, err := os.Stat(there); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", there)
	}
	if err := unix.Access(there, unix.W_OK|unix.X_OK); err != nil {
		return "", fmt.Errorf("cannot write to %s: %w", there, err)
	}
	return dir, nil
}

// holds reports whether inner is outer or lies in it, through any links. Neither need exist.
func holds(outer, inner string) bool {
	outer, outerRest := existingPart(outer)
	inner, innerRest := existingPart(inner)
	if outerRest != "" {
		return sameFile(outer, inner) && strings.HasPrefix(innerRest+"/", outerRest+"/")
	}
	inner, _ = filepath.EvalSymlinks(inner) // a link that leads nowhere lies in nothing
	for ; filepath.IsAbs(inner); inner = filepath.Dir(inner) {
		if same := sameFile(outer, inner); same || inner == "/" {
			return same
		}
	}
	return false
}

// sameFile also sees through a file system that ignores letter case.
func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// existingPart splits an absolute path after the last of its parts that exists.
func existingPart(path string) (there, rest string) {
	for there = path; !exists(there) && there != filepath.Dir(there); there = filepath.Dir(there) {
		rest = filepath.Join(filepath.Base(there), rest)
	}
	return there, rest
}

// makeWorkFolder says when it makes one, since the name may be a slip.
func makeWorkFolder(c *console, dir string) error {
	if exists(dir) {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("make the agent's folder: %w", err)
	}
	c.say("Made the new, empty folder %s for the agent.", dir)
	return nil
}
