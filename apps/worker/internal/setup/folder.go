//go:build unix

package setup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/apps/worker/internal/statedir"
)

const (
	botToken      = "DISCORD_TOKEN"
	botID         = "DISCORD_EXPECTED_BOT_ID"
	authorID      = "MCP_EVENTS_AUTHOR_ID"
	pairingID     = "MCP_EVENTS_PAIRING_ID"
	guildID       = "MCP_EVENTS_GUILD_ID"
	features      = "MCP_EVENTS_FEATURES"
	socketPath    = "MCP_EVENTS_SOCKET"
	apiURL        = "DISCORD_API_URL"
	publicURL     = "MCP_PUBLIC_URL"
	owner         = "MCP_EVENTS_OWNER"
	stateDir      = "MCP_EVENTS_STATE_DIR"
	accessToken   = "DISCORD_MCP_ACCESS_TOKEN"
	encryptionKey = "MCP_EVENTS_ENCRYPTION_KEY"
)

// folder is the settings files.
type folder struct {
	dir                   string
	worker, server, agent *file
}

func openFolder(dir string) (f folder, err error) {
	if f.dir, err = absolute(cmp.Or(dir, settings.Dir())); err != nil {
		return f, fmt.Errorf("--dir: %w", err)
	}
	if f.worker, err = readFile(filepath.Join(f.dir, "worker.env")); err == nil {
		f.server, err = readFile(filepath.Join(f.dir, "server.env"))
	}
	if err == nil {
		f.agent, err = readFile(filepath.Join(f.dir, "agent.env"))
	}
	return f, err
}

// prepare makes the folder, and proves that a file can be written there.
func (f folder) prepare() error {
	err := os.MkdirAll(f.dir, 0o700)
	if err == nil {
		var draft string
		draft, err = (&file{path: f.worker.path}).stage()
		_ = os.Remove(draft) // there is none after a failure
	}
	if err != nil {
		return fmt.Errorf("cannot write to the settings folder (--dir names another): %w", err)
	}
	return nil
}

// absolute takes ~ for $HOME, as the settings do.
func absolute(path string) (string, error) {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	return filepath.Abs(path)
}

// files leaves out agent.env if there has never been an agent.
func (f folder) files() []*file {
	if a, _ := f.presentAgent(); a.set() || f.agent.existed {
		return []*file{f.worker, f.server, f.agent}
	}
	return []*file{f.worker, f.server}
}

// confirm returns nil if no file is there, or the user allows it to be rewritten.
func (f folder) confirm(ctx context.Context, c *console, force bool) error {
	var there []string
	for _, file := range f.files() {
		if file.existed {
			there = append(there, file.name())
		}
		if file.garbled {
			c.say("%s cannot be parsed, so rewriting it keeps nothing of it.", file.path)
		}
	}
	if len(there) == 0 || force {
		return nil
	}
	found := fmt.Sprintf("%s already holds %s", f.dir, strings.Join(there, " and "))
	if !c.interactive {
		return fmt.Errorf("%s; give --force to overwrite, or --dir to write elsewhere", found)
	}
	c.say("%s. Setup keeps the secrets and the settings that it does not ask about, but no comments.", found)
	answer, err := c.ask(ctx, "Overwrite? [y/N]: ")
	if err == nil && !isYes(answer) {
		return errStopped
	}
	return err
}

// setLocal sets what needs no answer from Discord. An option wins over the present value, and that over the default.
func (f folder) setLocal(o Options) error {
	worker := f.worker.values
	name := cmp.Or(strings.TrimSpace(o.Owner), worker[owner], f.server.values[owner], "me")
	state, err := absolute(cmp.Or(strings.TrimSpace(o.StateDir), worker[stateDir], f.server.values[stateDir], "~/.local/state/earshot"))
	if err != nil {
		return fmt.Errorf("give --state-dir an absolute path: %w", err)
	}
	if socket := (settings.Link{StateDir: state}).DefaultSocket(); len(socket) > settings.MaxSocketPath {
		return fmt.Errorf("%s is too long a path for a socket; give a shorter folder with --state-dir", socket)
	}
	worker[apiURL] = cmp.Or(strings.TrimSpace(os.Getenv(apiURL)), worker[apiURL])
	if o.LocalWebhooks {
		worker["MCP_EVENTS_ALLOW_INSECURE_LOCALHOST"] = "true"
	}
	if o.PublicURL != "" {
		origin, err := parseOrigin(o.PublicURL)
		if err != nil {
			return fmt.Errorf("--public-url %w", err)
		}
		f.server.values[publicURL] = origin
	}
	for _, file := range []*file{f.worker, f.server} {
		// A socket that is spelled out in the state folder would stay behind when that moves.
		if file.values[socketPath] == (settings.Link{StateDir: file.values[stateDir]}).DefaultSocket() {
			delete(file.values, socketPath)
		}
		file.values[owner], file.values[stateDir] = name, state
		if !file.existed { // an installation that exists gains no reach unasked
			file.values[features] = "all"
		}
	}
	for _, file := range f.files() {
		if _, err := file.text(); err != nil {
			return err
		}
	}
	return nil
}

// setAnswers sets the rest, and makes the secrets that are missing.
func (f folder) setAnswers(token string, r Result, origin string) {
	worker := f.worker.values
	worker[botToken], worker["DISCORD_TOKEN_FILE"] = token, ""
	worker[botID] = r.Bot.String()
	worker[authorID] = r.Author.String()
	worker[guildID] = ""
	if r.Guild != 0 {
		worker[guildID] = r.Guild.String()
	}
	// An installation that has no key gets none: one that shares its store would lock the other workers out.
	if !f.worker.existed {
		worker[encryptionKey] = newSecret()
	}
	f.server.values[publicURL] = origin
	if !f.server.has(accessToken) {
		f.server.values[accessToken] = newSecret()
	}
}

func newSecret() string { return rand.Text() + rand.Text() }

// write renames no file into place until all are on disk.
func (f folder) write() error {
	var drafts []string
	for _, file := range f.files() {
		draft, err := file.stage()
		defer os.Remove(draft)
		if err != nil {
			return err
		}
		if !file.existed && exists(file.path) {
			return fmt.Errorf("%s was made while setup ran, and is left as it is; run setup again", file.path)
		}
		drafts = append(drafts, draft)
	}
	var err error
	for i, file := range f.files() {
		err = errors.Join(err, os.Rename(drafts[i], file.path))
	}
	return err
}

func (f folder) warnOfEnvironment(c *console) {
	written := maps.Clone(f.worker.values)
	maps.Copy(written, f.server.values)
	maps.Copy(written, f.agent.values)
	for _, name := range slices.Sorted(maps.Keys(written)) {
		value := strings.TrimSpace(os.Getenv(name))
		if value != "" && value != written[name] && name != "DISCORD_TOKEN_FILE" {
			c.say("Note: %s differs in the environment, which wins over the files.", name)
		}
	}
}

// warnOfStore compares worker.env with what it held before.
func (f folder) warnOfStore(c *console, before map[string]string) {
	now := f.worker.values
	if !f.worker.existed && exists(statedir.StorePath(now[stateDir])) {
		c.say("Note: %s holds a store, and worker.env has a new key. If the worker refuses that, run: %s forget-key",
			now[stateDir], program.Name())
	}
	if old, _ := absolute(before[stateDir]); old != now[stateDir] {
		return
	}
	for _, name := range []string{botID, owner} {
		if before[name] != "" && before[name] != now[name] {
			c.say("Note: %s has changed, and a store that was made before refuses that. Change it back, or give another --state-dir.", name)
		}
	}
}
