package settings

import (
	"maps"
	"slices"
	"strings"
)

// MinTokenLength is the fewest characters of DISCORD_MCP_ACCESS_TOKEN.
const MinTokenLength = 32

// known is the settings of all programs, since one file may serve several. Package settingstest keeps it whole.
var known = append(strings.Fields(`ALLOWED_GUILDS DISCORD_API_URL DISCORD_EXPECTED_BOT_ID DISCORD_MCP_ACCESS_TOKEN DISCORD_TOKEN LOG_LEVEL
	MCP_ALLOWED_HOSTS MCP_ALLOW_USER_SCOPED MCP_CATEGORIES MCP_EVENTS_ALLOW_INSECURE_LOCALHOST MCP_EVENTS_AUTHOR_ID MCP_EVENTS_BACKFILL
	MCP_EVENTS_CALLBACK_ALLOW_CIDRS MCP_EVENTS_CATALOG MCP_EVENTS_DATABASE_URL MCP_EVENTS_ENCRYPTION_KEY MCP_EVENTS_FEATURES
	MCP_EVENTS_GUILD_ID MCP_EVENTS_PAIRING_ID
	MCP_EVENTS_MAX_RECIPIENTS MCP_EVENTS_MAX_RECORDS MCP_EVENTS_MENTION_AUTHOR_IDS MCP_EVENTS_METRICS_ADDR MCP_EVENTS_OWNER
	MCP_EVENTS_RECORD MCP_EVENTS_RETENTION_DAYS MCP_EVENTS_RETRY_WINDOW MCP_EVENTS_SOCKET MCP_EVENTS_SOCKET_GROUP MCP_EVENTS_STATE_DIR
	MCP_EVENTS_TYPING MCP_FILE_ROOTS MCP_PUBLIC_URL MCP_TOOL_SURFACE MCP_WRITE_MODE
	DISCORD_MCP_ACCESS_TOKEN_FILE DISCORD_TOKEN_FILE MCP_EVENTS_DATABASE_URL_FILE MCP_EVENTS_ENCRYPTION_KEY_FILE`),
	agentSettings...)

// Unknown returns the names in the file that look like settings, but that no program reads.
func (r *Reader) Unknown() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.file)), func(name string) bool {
		family, _, _ := strings.Cut(strings.ToUpper(name), "_")
		ours := slices.Contains([]string{"MCP", "DISCORD", "ALLOWED", "LOG", "EARSHOT"}, family)
		return slices.Contains(known, name) || !ours
	})
}

// Names returns the settings of all programs.
func Names() []string { return slices.Clone(known) }
