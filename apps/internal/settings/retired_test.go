package settings

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRetiredSettingsAreNamedOnceAndNeverQuoted(t *testing.T) {
	t.Setenv("MCP_DRY_RUN", "PRIVATE")
	t.Setenv("MCP_HTTP_PORT", "PRIVATE")
	retired := load(t, "MCP_DRY_RUN=PRIVATE\nMCP_AUDIT_FILE=PRIVATE\nMCP_ACCESS_MODE=PRIVATE\nMCP_AUDIT_SINK=\nMCP_WRITE_MODE=allow\n").Retired()
	assert.Equal(t, Retired{"MCP_ACCESS_MODE", "MCP_AUDIT_FILE", "MCP_DRY_RUN", "MCP_HTTP_PORT"}, retired)

	var log strings.Builder
	retired.Warn(slog.New(slog.NewTextHandler(&log, nil)))
	assert.Equal(t, len(retired), strings.Count(log.String(), "has no effect"))
	assert.NotContains(t, log.String(), "PRIVATE")
}
