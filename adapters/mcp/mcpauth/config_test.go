package mcpauth_test

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"github.com/stretchr/testify/assert"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpauth"
)

func TestABadConfigNamesItsFault(t *testing.T) {
	f := setup(t)
	for cause, change := range map[string]func(*mcpauth.Config){
		"https://":    func(c *mcpauth.Config) { c.ServerURL = "mcp.example/mcp" },
		"loopback":    func(c *mcpauth.Config) { c.ServerURL = "http://mcp.example/mcp" },
		"credentials": func(c *mcpauth.Config) { c.ServerURL = "https://me:" + newSecret() + "@mcp.example" },
		"RedirectURL": func(c *mcpauth.Config) { c.RedirectURL = "localhost:8976/callback" },
		"Store":       func(c *mcpauth.Config) { c.Store = nil },
		"no Login":    func(c *mcpauth.Config) { c.Login = nil },
		"LoginPause":  func(c *mcpauth.Config) { c.LoginPause = -1 },
		"ClientID":    func(c *mcpauth.Config) { c.Client = &oauthex.ClientCredentials{} },
	} {
		config := f.config
		change(&config)
		_, err := mcpauth.New(config)
		f.failed(err, mcpauth.ErrConfig)
		assert.ErrorContains(t, err, cause)
	}
}

func TestAHandlerLogsInOnlyForItsOwnServer(t *testing.T) {
	f := setup(t)
	f.config.ServerURL = f.auth.URL
	_ = f.connectFails(mcpauth.ErrConfig)
	assert.Zero(t, f.seen())
}
