package settings

import (
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
)

// Retired is the names of discord-mcp's settings that are set, and have no effect here.
type Retired []string

// Retired finds them in the environment and the file.
func (r *Reader) Retired() (set Retired) {
	names := slices.Collect(maps.Keys(r.file))
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		names = append(names, name)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		retired := strings.HasPrefix(name, "MCP_AUDIT_") || strings.HasPrefix(name, "MCP_HTTP_") || name == "MCP_ACCESS_MODE" || name == "MCP_DRY_RUN"
		if retired && fromEnvironment(name)+strings.TrimSpace(r.file[name]) != "" {
			set = append(set, name)
		}
	}
	return set
}

// Warn logs each name, and no value.
func (set Retired) Warn(logger *slog.Logger) {
	for _, name := range set {
		hint := "remove it"
		if name == "MCP_DRY_RUN" {
			hint = "replies are sent unless MCP_WRITE_MODE is preview"
		}
		logger.Warn("a setting of discord-mcp has no effect", "setting", name, "hint", hint)
	}
}
