package config

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/apps/internal/settings/settingstest"
)

func TestTheManualListsTheSettingsAndTheirDefaults(t *testing.T) {
	const required = "MCP_EVENTS_OWNER=me\nMCP_EVENTS_STATE_DIR=/state\nDISCORD_TOKEN=t\nDISCORD_EXPECTED_BOT_ID=1\nMCP_EVENTS_AUTHOR_ID=2"
	sections := []string{"Both programs", "The worker"}
	settingstest.Check(t, "../../../../docs/configuration.md", sections, required, func(r *settings.Reader) Config {
		readToken(r)
		return read(r)
	})
}

func TestOnlyASecretCanBeGivenAsAFile(t *testing.T) {
	t.Setenv("MCP_EVENTS_AUTHOR_ID_FILE", os.DevNull)
	_, err := Load(Source{EnvFile: os.DevNull})
	assert.ErrorContains(t, err, "MCP_EVENTS_AUTHOR_ID is not set")
	assert.ErrorContains(t, err, "DISCORD_TOKEN is not set")
}
