//go:build unix

package up

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/apps/internal/upstate"
	"github.com/earshot-mcp/earshot/core/message"
)

func TestEachPartGetsOnlyItsOwnSecrets(t *testing.T) {
	workers := []string{
		"DISCORD_TOKEN=a", "DISCORD_TOKEN_FILE=b", "MCP_EVENTS_DATABASE_URL=c", "MCP_EVENTS_DATABASE_URL_FILE=d",
		"MCP_EVENTS_ENCRYPTION_KEY=e", "MCP_EVENTS_ENCRYPTION_KEY_FILE=f", "BOT_TOKEN=a", "PATH=/bin",
	}
	p := plan{token: "Bot a"}
	ours := append([]string{"DISCORD_MCP_ACCESS_TOKEN=g", "DISCORD_MCP_ACCESS_TOKEN_FILE=h"}, workers...)
	assert.Equal(t, workers, p.environmentOf(upstate.Worker, ours, "accepted"))
	assert.Equal(t, []string{"PATH=/bin", ours[0], ours[1]}, p.environmentOf(upstate.Server, ours, "accepted"))
	assert.Equal(t, []string{"PATH=/bin", "DISCORD_MCP_ACCESS_TOKEN=accepted"}, p.environmentOf(upstate.Runner, ours, "accepted"))
}

func TestEachSettingOfTheAgentBecomesAFlagOfTheRunner(t *testing.T) {
	p := plan{link: settings.Link{StateDir: "/my state"}, agent: settings.Agent{
		ACP: "gemini --acp", Mode: "plan", Dir: "/my work", Transcribe: "whisper -", Authors: []message.ID{7, 8},
		Timeout: 90 * time.Second,
	}}
	assert.Equal(t, []string{
		"listen", "--chat", "--if-offered", "--event=message.created,message.mentioned", "--server=URL",
		"--db=/my state/listen.sqlite", "--acp=gemini --acp", "--acp-mode=plan", "--dir=/my work",
		"--transcribe=whisper -", "--exec-timeout=1m30s", "--allow-author=7", "--allow-author=8",
	}, p.runnerArgs("URL"))
}
