//go:build unix

package setup

import (
	"context"
	"errors"
	"strings"

	"github.com/earshot-mcp/earshot/adapters/oauth"
)

const (
	chatGPT     = "chatgpt"
	defaultHost = "listen"
)

var hosts = []struct{ name, about string }{
	{chatGPT, "ChatGPT, which needs a public HTTPS address"},
	{"claude-code", "Claude Code, as a channel"},
	{"sdk", "your own program on an MCP SDK"},
	{defaultHost, "a runner that you start yourself"},
}

// host is the program that will answer.
type host struct {
	name, publicURL string
	address         string // of the server, on this machine
}

// complete asks for what is missing.
func (h *host) complete(ctx context.Context, c *console) error {
	for h.name == chatGPT && h.publicURL == "" {
		if !c.interactive {
			return errors.New("--host chatgpt needs --public-url, the HTTPS address that leads to the server")
		}
		c.say("ChatGPT needs an address that leads to the server, such as the one from: cloudflared tunnel --url http://%s", h.address)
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

func parseOrigin(text string) (string, error) {
	origin, err := oauth.ParseOrigin(strings.TrimSpace(text))
	return origin.String(), err
}
