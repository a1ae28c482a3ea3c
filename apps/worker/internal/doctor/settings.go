//go:build unix

package doctor

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/core/grant"
	"github.com/earshot-mcp/earshot/core/tool"
)

func (r *Report) settings(source config.Source, serverFile string) (c config.Config, valid bool) {
	check := r.check("settings")
	path := kong.ExpandPath(cmp.Or(source.EnvFile, filepath.Join(settings.Dir(), "worker.env")))
	c, err := config.Load(source)
	if err != nil {
		check.wrongSettings(err, "edit "+path+", or run "+program.Name()+" setup; the other checks wait for valid settings")
	} else {
		check.pass("all are valid")
	}
	r.check("settings file").privateFile(path, c.Token, c.DatabaseURL, c.EncryptionKey)
	secrets := []string{path}
	if reader, err := settings.Load(source.EnvFile, "worker.env"); err == nil {
		secrets = append(secrets, reader.SecretFiles()...)
		r.check("settings").surprises(reader, reader.Policy(), path)
		r.secretFiles(reader, "DISCORD_TOKEN", "MCP_EVENTS_DATABASE_URL", "MCP_EVENTS_ENCRYPTION_KEY")
	}
	if err == nil {
		r.features(c.Scope.Features, path)
		r.serverSettings(c, cmp.Or(serverFile, filepath.Join(filepath.Dir(path), "server.env")), secrets)
	}
	return c, err == nil
}

// wrongSettings makes a failure of each problem. The reader lists them on the lines after its first.
func (c check) wrongSettings(err error, fix string) {
	lines := strings.Split(err.Error(), "\n")
	for _, problem := range lines[min(1, len(lines)-1):] {
		c.fail(strings.TrimSpace(problem), fix)
	}
}

// surprises notes what is valid, and may yet be why a message is not answered.
func (c check) surprises(reader *settings.Reader, policy tool.Policy, path string) {
	for _, name := range reader.Unknown() {
		c.note(name+" is not a setting of Earshot, so it has no effect", "correct or remove it in "+path)
	}
	if policy.Preview {
		c.note("MCP_WRITE_MODE is preview, so no reply is sent", "unset it, unless that is meant")
	}
}

// privateFile lets others read a settings file only if none of the secrets is in it.
func (c check) privateFile(path string, secrets ...string) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return // the settings come from elsewhere, or reading them has failed
	}
	text, _ := os.ReadFile(path) // likewise
	holdsSecret := slices.ContainsFunc(secrets, func(secret string) bool { return secret != "" && strings.Contains(string(text), secret) })
	mode := info.Mode().Perm()
	state, fix := fmt.Sprintf("%s has mode %04o", path, mode), "give it mode 0600 with chmod"
	switch {
	case mode&0o002 != 0:
		c.fail(state+", so every user can change it", fix)
	case mode&0o004 != 0 && holdsSecret:
		c.fail(state+", so every user can read the secret in it", fix)
	case mode&0o020 != 0 || mode&0o040 != 0 && holdsSecret:
		c.note(state+", which opens it to its group", fix+", unless that is meant")
	default:
		c.pass("%s", state)
	}
}

// secretFiles gives notes only, since container engines mount secrets with mode 0444.
func (r *Report) secretFiles(reader *settings.Reader, secrets ...string) {
	for _, secret := range secrets {
		path := reader.Path(secret + "_FILE")
		if info, err := os.Stat(path); err == nil && info.Mode()&0o006 != 0 {
			r.check("secret file").note(fmt.Sprintf("%s has mode %04o, which opens %s to every user", path, info.Mode().Perm(), secret),
				"give it mode 0600 with chmod, unless no other user can reach it")
		}
	}
}

// serverSettings checks that a server with this file would find this worker, and be served by it.
func (r *Report) serverSettings(c config.Config, path string, workerSecrets []string) {
	check := r.check("server settings")
	file, err := os.Open(path)
	if err != nil {
		check.note("not compared: "+err.Error(),
			fmt.Sprintf("name the file with --server-env-file, or see that the server has the owner %q and the socket %s", c.Owner, c.Socket))
		return
	}
	_ = file.Close()
	reader, err := settings.Load(path, "")
	var link settings.Link
	var policy tool.Policy
	var roots []string
	if err == nil {
		link, policy, roots = reader.Link(), reader.Policy(), reader.FileRoots()
		if bot := reader.ID("DISCORD_EXPECTED_BOT_ID"); bot != 0 && bot != c.Scope.Bot {
			reader.Wrong("DISCORD_EXPECTED_BOT_ID", "is not the worker's bot, %s, so the server's calls are refused", c.Scope.Bot)
		}
		check.surprises(reader, policy, path)
		if token := reader.Text("DISCORD_MCP_ACCESS_TOKEN"); token != "" && utf8.RuneCountInString(token) < settings.MinTokenLength {
			reader.Wrong("DISCORD_MCP_ACCESS_TOKEN", "has fewer than %d characters, so the server refuses to serve HTTP", settings.MinTokenLength)
		}
		err = reader.Err()
	}
	if err != nil {
		check.wrongSettings(err, "edit "+path)
		return
	}
	r.accessSecret = reader.Secret("DISCORD_MCP_ACCESS_TOKEN")
	if reader.Text("MCP_PUBLIC_URL") == "" {
		r.keyWithoutOAuth = grant.KeyOf(reader.Text("DISCORD_MCP_ACCESS_TOKEN"))
	}
	if link.Owner != c.Owner {
		check.fail("the server's MCP_EVENTS_OWNER is not the worker's, so its calls are refused", fmt.Sprintf("set it to %q in %s", c.Owner, path))
	}
	if link.Socket != c.Socket {
		check.fail("the server does not look for the socket at "+c.Socket, "set MCP_EVENTS_SOCKET to that in "+path)
	}
	if link.Owner == c.Owner && link.Socket == c.Socket {
		check.pass("owner and socket agree with the worker's")
	}
	r.sameFeatures(c.Scope.Features, "the server", policy.Features, "give MCP_EVENTS_FEATURES the same value in "+path)
	r.check("settings file").privateFile(path, reader.Text("DISCORD_MCP_ACCESS_TOKEN"))
	r.secretFiles(reader, "DISCORD_MCP_ACCESS_TOKEN")
	keptBack := append(reader.SecretFiles(), settings.Dir(), c.StateDir)
	r.fileRoots(roots, policy.Features, slices.DeleteFunc(workerSecrets, func(secret string) bool {
		return filepath.Dir(secret) == filepath.Dir(path) || slices.ContainsFunc(keptBack, func(kept string) bool { return holds(kept, secret) })
	}), path)
}
