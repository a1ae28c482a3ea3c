//go:build unix

package doctor

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/earshot-mcp/earshot/adapters/agent/acp"
)

const lookupTimeout = 5 * time.Second

// searchPath is where the runner's shell looks for a program.
type searchPath struct {
	folders string // a value of PATH
	name    string // says whose it is
	from    string // the working folder
}

// command checks the program with which a shell command begins. It quotes no more, since the rest may hold a key.
func (c check) command(ctx context.Context, command string, search searchPath, setting string) {
	name, plain := programOf(command)
	found := ""
	if plain {
		found = search.find(ctx, name)
	}
	switch {
	case !plain || found == name && !strings.Contains(name, "/"): // such as cd or while
		c.pass("not checked, since the command does not begin with a program's name")
	case found == "" && strings.Contains(name, "/"):
		c.fail(name+" is not a file that this user can run", "make it executable with chmod, or correct "+setting)
	case found == "":
		c.fail(name+" is not on "+search.name, installation(name)+"; if it is installed, give its whole path as "+setting)
	default:
		if needed := interpreterOf(found); needed != "" && search.find(ctx, needed) == "" {
			c.fail(fmt.Sprintf("%s is a script for %s, which is not on %s", found, needed, search.name),
				"install "+needed+", and start "+upCommand+" with a PATH that has it")
			return
		}
		c.pass("%s", found)
	}
}

// find asks the shell, which alone knows its own words. It runs nothing else, and returns "" for no program.
func (s searchPath) find(ctx context.Context, name string) string {
	if !strings.Contains(name, "/") {
		ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		lookup := exec.CommandContext(ctx, "/bin/sh", "-c", `command -v -- "$1"`, "sh", name)
		lookup.Dir, lookup.Env = s.from, []string{"PATH=" + s.folders}
		out, _ := lookup.Output() // it prints nothing if it fails
		if name = strings.TrimSpace(string(out)); !strings.Contains(name, "/") {
			return name
		}
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(s.from, name)
	}
	if info, err := os.Stat(name); err != nil || info.IsDir() || unix.Access(name, unix.X_OK) != nil {
		return ""
	}
	return name
}

var (
	shellWord  = regexp.MustCompile(`^\s*((?:[^\s'"\\;&|<>()]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+)`)
	quoted     = regexp.MustCompile(`\\(.)|'([^']*)'|"([^"]*)"`)
	assignment = regexp.MustCompile(`^\w+=`)
	inHome     = regexp.MustCompile(`^(?:~|\$HOME|\$\{HOME\})/`)
	envScript  = regexp.MustCompile(`^#!\s*/usr/bin/env\s+(?:-S\s*)?(\w[\w.-]*)\s`)
)

// programOf returns the first word that is run. It is not plain if only running the command would tell.
func programOf(command string) (name string, plain bool) {
	for {
		match := shellWord.FindStringSubmatch(command)
		if match == nil {
			return "", false
		}
		word := match[1]
		command = command[len(match[0]):]
		switch {
		case strings.HasPrefix(word, "PATH="), strings.HasPrefix(word, "-"), strings.Contains(word, "`"):
			return "", false
		case assignment.MatchString(word), word == "exec", word == "env":
			continue
		}
		name = quoted.ReplaceAllString(word, "$1$2$3")
		if home := inHome.FindString(name); home != "" {
			name = filepath.Join(os.Getenv("HOME"), name[len(home):])
		}
		if strings.ContainsAny(name, "$*?~") || strings.HasPrefix(command, "(") {
			return "", false
		}
		return name, true
	}
}

// interpreterOf returns the program that a script looks for on the PATH. Each agent from npm needs node there.
func interpreterOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return "" // a program may be run without being read
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 256)) // likewise
	if match := envScript.FindSubmatch(head); match != nil {
		return string(match[1])
	}
	return ""
}

func installation(name string) string {
	for _, known := range acp.Known() {
		if known.Program == name {
			return "run npm install -g " + known.Package
		}
	}
	return "install it"
}
