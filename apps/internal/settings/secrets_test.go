package settings

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWithoutSecretsKeepsAllElse(t *testing.T) {
	kept := []string{"PATH=/bin", "MCP_EVENTS_OWNER=me", "MY_DISCORD_TOKEN=x", "ANTHROPIC_API_KEY=x", "OTHER_FILE=x"}
	all := kept
	for _, name := range []string{
		"DISCORD_TOKEN", "DISCORD_MCP_ACCESS_TOKEN", "MCP_EVENTS_DATABASE_URL", "MCP_EVENTS_ENCRYPTION_KEY",
	} {
		all = append(all, name+"=a=b", name+"_FILE=/secret")
	}
	assert.Equal(t, kept, WithoutSecrets(all))
}

func TestAnEnvironmentSecretComesFromItsVariableOrElseItsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	t.Setenv("KEY_FILE", path)
	_, err := EnvironmentSecret("KEY")
	assert.EqualError(t, err, "KEY_FILE names a file that cannot be read: no such file or directory")

	require.NoError(t, os.WriteFile(path, []byte("from the file\n"), 0o600))
	for variable, want := range map[string]string{"": "from the file", " from the variable ": "from the variable"} {
		t.Setenv("KEY", variable)
		got, err := EnvironmentSecret("KEY")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
