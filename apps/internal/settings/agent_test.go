package settings_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/apps/internal/settings/settingstest"
	"github.com/earshot-mcp/earshot/core/message"
)

func agentFile(t *testing.T, text string) *settings.Reader {
	path := filepath.Join(t.TempDir(), "agent.env")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	r, err := settings.Load(path, "")
	require.NoError(t, err)
	return r
}

func TestTheManualListsTheAgentsSettings(t *testing.T) {
	required := "EARSHOT_AGENT_ACP=a\nEARSHOT_AGENT_DIR=/a"
	settingstest.Check(t, "../../../docs/configuration.md", []string{"The agent"}, required, (*settings.Reader).Agent)
}

func TestACommandIsReadAsTyped(t *testing.T) {
	for typed, want := range map[string]string{
		`llm -s "step #1 is 100% done" --key=$KEY`: "",
		`A=b awk '{print $1}' | sed 's/#/\n/'`:     "",
		`"/my tools/agent" --say "hi"`:             "",
		`'/my tools/agent' 'a'`:                    "",
		`echo ${HOME} \$x a#b`:                     "",
		`'echo "$HOME" # 1' # a comment`:           `echo "$HOME" # 1`,
		`'awk '\''{print $1}'\'' \'`:               `awk '{print $1}' \`,
		`"printf '%s\n' \"$A\" \$B"`:               `printf '%s\n' "$A" $B`,
	} {
		if want == "" {
			want = typed
		}
		r := agentFile(t, "\ufeffEARSHOT_AGENT_EXEC="+typed+"\r\nEARSHOT_AGENT_DIR=/a # here\r\n"+
			" export EARSHOT_AGENT_TRANSCRIBE = "+typed+" \r\nEARSHOT_AGENT_AUTHOR_IDS=1, 2")
		assert.Equal(t, settings.Agent{Exec: want, Transcribe: want, Dir: "/a", Authors: []message.ID{1, 2}}, r.Agent())
		assert.NoError(t, r.Err())
	}
	values, err := settings.Parse("\xff\xfeA\x00=\x001\x00\r\x00\n\x00")
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"A": "1"}, values)
	_, err = settings.Parse("A=1\r\nEARSHOT_AGENT_ACP='open\r\n")
	assert.EqualError(t, err, "line 2: write NAME=value, and close any quotes")
}

func TestWrongAgentSettingsAreNamed(t *testing.T) {
	for line, problem := range map[string]string{
		"ACP=b":           "EARSHOT_AGENT_ACP is set together with EARSHOT_AGENT_EXEC",
		"DIR=work":        "EARSHOT_AGENT_DIR must be an absolute path",
		"DIR=~bob/work":   "EARSHOT_AGENT_DIR must be an absolute path",
		"DIR=":            "EARSHOT_AGENT_DIR is not set",
		"AUTHOR_IDS=1,me": "item 2 is not one",
		"MODE=plan":       "EARSHOT_AGENT_MODE is only for",
		"TIMEOUT=30":      "EARSHOT_AGENT_TIMEOUT must be a duration with its unit",
		"TIMEOUT=0":       "at least 1s",
		"EXEC=--acp":      "must begin with a program",
	} {
		r := agentFile(t, "EARSHOT_AGENT_EXEC=a\nEARSHOT_AGENT_DIR=/a\nEARSHOT_AGENT_"+line)
		r.Agent()
		assert.ErrorContains(t, r.Err(), problem)
	}
	r := agentFile(t, "EARSHOT_AGENT_APC=a\nEARSHOT_AGENTS_DIR=/a\nEARSHOT_AGENT_MODE=plan\nOTHER=1")
	assert.Equal(t, []string{"EARSHOT_AGENTS_DIR", "EARSHOT_AGENT_APC"}, r.Unknown())
	assert.False(t, r.Agent().Set())
}

func TestLinesThatDoNotReachTheAgentAreNamed(t *testing.T) {
	r := agentFile(t, "earshot_agent_acp=a\nOPENAI_API_KEY=PRIVATE\nPRIVATEbase64=\nEARSHOT_AGENT_DIR=/a\nLOG_LEVEL=info")
	worker := agentFile(t, "EARSHOT_AGENT_EXEC=PRIVATE\nEARSHOT_AGENT_DIR=/a\nOTHER=1")
	assert.Equal(t, []string{
		"OPENAI_API_KEY in " + r.File() + " is not a setting, and the agent does not get it",
		"earshot_agent_acp in " + r.File() + " is not a setting, and the agent does not get it",
		"EARSHOT_AGENT_EXEC in " + worker.File() + " has no effect; it belongs in agent.env",
	}, r.AgentStrays(worker))
}

func TestTheEnvironmentReplacesTheAgent(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	t.Setenv(settings.AgentExec, "cat")
	for dir, want := range map[string]string{"~": "/home/me", "~/a b/": "/home/me/a b", "$HOME/c": "/home/me/c"} {
		r := agentFile(t, "EARSHOT_AGENT_ACP=a\nEARSHOT_AGENT_MODE=plan\nEARSHOT_AGENT_DIR="+dir)
		assert.Equal(t, settings.Agent{Exec: "cat", Dir: want}, r.Agent())
		assert.NoError(t, r.Err())
	}
}
