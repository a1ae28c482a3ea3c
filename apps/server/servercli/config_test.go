package servercli

import (
	"testing"

	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/apps/internal/settings/settingstest"
)

func TestTheManualListsTheSettingsAndTheirDefaults(t *testing.T) {
	const required = "MCP_EVENTS_OWNER=me\nMCP_EVENTS_STATE_DIR=/state\nDISCORD_MCP_ACCESS_TOKEN=0123456789abcdef0123456789abcdef"
	sections := []string{"Both programs", "The server"}
	settingstest.Check(t, "../../../docs/configuration.md", sections, required, func(r *settings.Reader) config {
		c, _ := readConfig(r, &serveCommand{HTTP: true}) // its error is the reader's
		return c
	})
}
