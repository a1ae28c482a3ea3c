//go:build unix

package service

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/apps/internal/upstate"
)

// mock plays systemctl, launchctl and loginctl with the shell's own commands. It notes each request that changes
// something, and keeps its state in files beside itself.
const mock = `#!/bin/sh
here=${0%/*}
read -r state <"$here/state"
[ "$state" = away ] && { echo "no bus"; exit 1; }
case "$*" in
show-user*) [ -e "$here/linger" ] && echo Linger=yes || echo Linger=no; exit;;
*is-active*) [ "$state" = running ]; exit;;
print*/earshot)
	case $state in
	running) echo "state = running";;
	stopping) echo stopped >"$here/state";;
	*) exit 113;;
	esac; exit;;
print*|*" show "*) exit 0;;
*restart*|bootstrap*)
	[ "$state" = broken ] || [ "$state" = stopping ] && { echo "it broke"; exit 5; }
	echo running >"$here/state";;
*disable*) echo stopped >"$here/state";;
bootout*) echo stopping >"$here/state"; code=36;;
esac
echo "$*" >>"$here/requests"
exit $code
`

// machine is a new home with settings, and a PATH that holds only the mocks.
type machine struct {
	*testing.T
	manager
	home, mocks string
}

func onEachSystem(t *testing.T, test func(m machine)) {
	for _, system := range []string{"linux", "darwin"} {
		t.Run(system, func(t *testing.T) { test(newMachine(t, system)) })
	}
}

func newMachine(t *testing.T, system string) machine {
	m := machine{T: t, home: t.TempDir(), mocks: t.TempDir()}
	for _, name := range slices.Concat(settings.Names(), carried, missed) {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", m.home)
	t.Setenv("PATH", m.mocks)
	for _, name := range []string{"systemctl", "launchctl", "loginctl"} {
		m.put(filepath.Join(m.mocks, name), mock)
	}
	m.put(filepath.Join(m.mocks, "requests"), "")
	m.become("stopped")
	m.configure("DISCORD_TOKEN=s3cret")
	var err error
	m.manager, err = managerFor(system)
	require.NoError(t, err)
	return m
}

func (m machine) put(path, text string) {
	require.NoError(m, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(m, os.WriteFile(path, []byte(text), 0o700))
}

func (m machine) read(path string) string {
	text, err := os.ReadFile(path)
	require.NoError(m, err)
	return string(text)
}

func (m machine) become(state string) { m.put(filepath.Join(m.mocks, "state"), state+"\n") }
func (m machine) requests() string    { return m.read(filepath.Join(m.mocks, "requests")) }

func (m machine) configure(line string) {
	m.put(filepath.Join(settings.Dir(), "worker.env"), "MCP_EVENTS_SOCKET=/s\nMCP_EVENTS_STATE_DIR=~/state\n"+line+"\n")
}

func (m machine) install(args ...string) (string, error) {
	j, err := newJob(append([]string{"/opt/earshot", "up"}, args...)...)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = install(m.Context(), m.manager, j, &out)
	return out.String(), err
}

func (m machine) uninstall() (string, error) {
	var out strings.Builder
	err := uninstall(m.Context(), m.manager, &out)
	return out.String(), err
}

func (m machine) says(out string, err error) string {
	m.Helper()
	require.NoError(m, err)
	return out
}

// refuses expects install to name a cause and to change nothing.
func (m machine) refuses(cause string) {
	m.Helper()
	_, err := m.install()
	require.ErrorContains(m, err, cause)
	assert.NotContains(m, err.Error(), "s3cret")
	assert.NoFileExists(m, m.file())
	assert.Empty(m, m.requests())
}

func TestInstallAndUninstallMayEachBeRepeated(t *testing.T) {
	onEachSystem(t, func(m machine) {
		assert.Contains(m, m.says(m.install("--port=1")), "Its log:")
		assert.Contains(m, m.says(m.install("--port=2")), m.file())
		assert.Contains(m, m.read(m.file()), "--port=2")
		assert.Contains(m, m.says(m.uninstall()), "removed")
		assert.Contains(m, m.says(m.uninstall()), "not installed")
		assert.NoFileExists(m, m.file())
		assert.FileExists(m, filepath.Join(settings.Dir(), "worker.env"))

		start := "--user enable " + m.file() + "\n--user restart earshot.service\n"
		want := start + start + "--user disable --now earshot.service\n--user daemon-reload\n"
		if l, ok := m.manager.(launchd); ok {
			start := "enable " + l.target() + "\nbootstrap " + l.domain() + " " + l.file() + "\n"
			want = strings.Repeat(start+"bootout "+l.target()+"\n", 2)
		}
		assert.Equal(m, want, m.requests())
	})
}

func TestLingeringIsAdvisedUnlessItIsOn(t *testing.T) {
	m := newMachine(t, "linux")
	assert.Contains(t, m.says(m.install()), "loginctl enable-linger")
	m.put(filepath.Join(m.mocks, "linger"), "")
	assert.Contains(t, m.says(m.install()), "Lingering is on")
}

func TestTheFileSaysWhereTheSettingsAreAndHoldsNoSecret(t *testing.T) {
	onEachSystem(t, func(m machine) {
		m.Setenv("XDG_CONFIG_HOME", filepath.Join(m.home, "elsewhere"))
		m.configure("DISCORD_TOKEN=s3cret")
		m.Setenv("DISCORD_TOKEN", "s3cret")
		m.Setenv("OPENAI_API_KEY", "s3cret")
		m.Setenv("LOG_LEVEL", "debug")
		out := m.says(m.install())
		assert.Contains(m, out, "does not get this shell's OPENAI_API_KEY")
		assert.Contains(m, m.read(m.file()), filepath.Join(m.home, "elsewhere"))
		assert.NotContains(m, out+m.read(m.file()), "s3cret")
	})
}

func TestSettingsThatTheServiceWouldLackAreRefused(t *testing.T) {
	for name, c := range map[string]struct{ line, variable, value, cause string }{
		"no token":         {"", "OTHER", "", "run `earshot setup`"},
		"a shell's token":  {"", "DISCORD_TOKEN", "s3cret", "only this shell sets: DISCORD_TOKEN\n"},
		"another token":    {"DISCORD_TOKEN=old", "DISCORD_TOKEN", "s3cret", "only this shell sets: DISCORD_TOKEN\n"},
		"a filled-in name": {"DISCORD_TOKEN=$MINE", "MINE", "s3cret", "only this shell sets: DISCORD_TOKEN\n"},
		"a shell's guard":  {"DISCORD_TOKEN=x", "MCP_WRITE_MODE", "preview", "only this shell sets: MCP_WRITE_MODE\n"},
		"a shell's agent":  {"DISCORD_TOKEN=x", "EARSHOT_AGENT_EXEC", "cat", "only this shell sets: EARSHOT_AGENT_EXEC\n"},
		"a relative file":  {"DISCORD_TOKEN_FILE=token", "OTHER", "", "relative path"},
		"no files":         {"", "XDG_CONFIG_HOME", "/nowhere", "run `earshot setup`"},
		"a line break":     {"DISCORD_TOKEN=x", "PATH", "/a\nExecStart=/b", "PATH has a line break"},
		"not UTF-8":        {"DISCORD_TOKEN=x", "PATH", "/a\xff", "PATH has a line break or something else"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, "linux")
			m.configure(c.line)
			t.Setenv(c.variable, c.value)
			m.refuses(c.cause)
			assert.Equal(t, c.value, os.Getenv(c.variable), "the environment is put back")
		})
	}
}

func TestABinaryThatCannotLastOrBeNamedIsRefused(t *testing.T) {
	for binary, cause := range map[string]string{
		"/tmp/go-build123/b001/exe/earshot":                                 "go run",
		"/me/.cache/go-build/ab/" + strings.Repeat("ab", 32) + "-d/earshot": "go run",
		"/two\nlines/earshot":                                               "line break",
	} {
		_, err := newJob(binary)
		assert.ErrorContains(t, err, cause)
	}
	_, err := newJob("/me/go-builds/earshot")
	assert.NoError(t, err)
}

func TestAManagerThatIsAwayOrFailsIsNamed(t *testing.T) {
	onEachSystem(t, func(m machine) {
		m.become("away")
		m.refuses("no bus")
		m.Setenv("PATH", m.TempDir())
		m.refuses("run `earshot up` in tmux")
		m.Setenv("PATH", m.mocks)

		m.become("broken")
		_, err := m.install()
		assert.ErrorContains(m, err, "it broke")
		m.become("away")
		_, err = m.uninstall()
		assert.ErrorContains(m, err, "may still run")
		m.become("stopped")
		assert.Contains(m, m.says(m.uninstall()), "removed")
	})
}

func TestOnlyTheServicesOwnUpIsRestarted(t *testing.T) {
	onEachSystem(t, func(m machine) {
		stateDir := filepath.Join(m.home, "state")
		require.NoError(m, os.Mkdir(stateDir, 0o700))
		claim, err := upstate.Take(m.Context(), stateDir)
		require.NoError(m, err)
		defer claim.Close()
		require.NoError(m, claim.Publish(upstate.State{}))
		m.refuses("Ctrl-C")
		m.become("running")
		assert.Contains(m, m.says(m.install()), "started")
	})
}

func TestAnothersFileIsLeftAlone(t *testing.T) {
	onEachSystem(t, func(m machine) {
		untouched := func() {
			for _, command := range []func() (string, error){m.uninstall, func() (string, error) { return m.install() }} {
				_, err := command()
				assert.ErrorContains(m, err, "was not written by Earshot")
			}
			assert.Empty(m, m.requests())
		}
		m.put(m.file(), "mine")
		untouched()
		assert.Equal(m, "mine", m.read(m.file()))

		require.NoError(m, os.Remove(m.file()))
		require.NoError(m, os.Symlink(os.DevNull, m.file())) // as systemctl mask leaves it
		untouched()
	})
}
