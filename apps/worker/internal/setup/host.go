package setup

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/template"

	"github.com/earshot-mcp/earshot/adapters/oauth"
	"github.com/earshot-mcp/earshot/apps/internal/settings"
)

const (
	chatGPT     = "chatgpt"
	defaultHost = "listen"
)

var hosts = []struct{ name, about string }{
	{chatGPT, "ChatGPT, which needs a public HTTPS address"},
	{"claude-code", "Claude Code, as a channel"},
	{"sdk", "your own program on an MCP SDK"},
	{defaultHost, "any shell command, through earshot-listen"},
}

//go:embed next.tmpl
var nextTemplate string

// host is the program that will answer.
type host struct{ name, publicURL string }

// complete asks for what is missing.
func (h *host) complete(ctx context.Context, c *console) (err error) {
	for h.name == "" {
		if h.name, err = askHost(ctx, c); err != nil {
			return err
		}
	}
	for h.name == chatGPT && h.publicURL == "" {
		if !c.interactive {
			return errors.New("--host chatgpt needs --public-url, the HTTPS address that leads to the server")
		}
		c.say("ChatGPT needs an address that leads to port 3000, such as the one from: cloudflared tunnel --url http://127.0.0.1:3000")
		answer, err := c.ask(ctx, "Public URL: ")
		if err != nil {
			return err
		}
		if h.publicURL, err = parseOrigin(answer); err != nil {
			c.say("It %v.", err)
		}
	}
	return nil
}

// askHost returns "" if the answer names no host.
func askHost(ctx context.Context, c *console) (string, error) {
	if !c.interactive {
		return defaultHost, nil
	}
	c.say("")
	c.say("Which host will answer?")
	for i, h := range hosts {
		c.say("%3d  %-12s %s", i+1, h.name, h.about)
	}
	answer, err := c.ask(ctx, "Host number or name ["+defaultHost+"]: ")
	for i, h := range hosts {
		if answer == strconv.Itoa(i+1) || strings.EqualFold(cmp.Or(answer, defaultHost), h.name) {
			return h.name, err
		}
	}
	return "", err
}

func parseOrigin(text string) (string, error) {
	origin, err := oauth.ParseOrigin(strings.TrimSpace(text))
	return origin.String(), err
}

// nextSteps says how to start Earshot and connect the host. It names the bearer secret's file, never the secret.
func (h host) nextSteps(f folder) (string, error) {
	worker, err := os.Executable()
	if err != nil {
		return "", err
	}
	var text strings.Builder
	page := template.Must(template.New("").Funcs(template.FuncMap{"shell": shellWord, "json": jsonString}).Parse(nextTemplate))
	err = page.Execute(&text, struct {
		Host, PublicURL, Worker, Server, WorkerFile, ServerFile string
		Elsewhere                                               bool
	}{
		h.name, h.publicURL, worker, filepath.Join(filepath.Dir(worker), "earshot-server"), f.worker.path, f.server.path,
		f.dir != settings.Dir(),
	})
	return strings.TrimSpace(text.String()), err
}

// shellWord avoids double quotes, in which an interactive shell would still expand a "!".
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func jsonString(text string) (string, error) {
	quoted, err := json.Marshal(text)
	return string(quoted), err
}
