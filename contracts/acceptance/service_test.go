//go:build linux

package acceptance

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

// The test plays systemd: the PATH holds only a stand-in for systemctl, and the test itself runs what the unit says.
func TestTheServiceStartsEarshotWithWhatItsUnitHolds(t *testing.T) {
	w := newWorld(t)
	mocks, config := filepath.Join(w.home, "mocks"), filepath.Join(w.home, "my settings")
	put := func(path string, mode os.FileMode, lines ...string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), mode))
	}
	put(filepath.Join(mocks, "systemctl"), 0o700, "#!/bin/sh", `[ "$2" != is-active ]`)
	service := func(code int, args ...string) string {
		p := w.spawn(launch.Command(w.home, filepath.Join(binDir, "earshot"),
			[]string{"PATH=" + mocks, "XDG_CONFIG_HOME=" + config}, append([]string{"service"}, args...)...))
		require.Equal(t, code, p.Exit(w.ctx), p.Log())
		return p.Log()
	}
	assert.Contains(t, service(1, "install"), "earshot setup")

	put(filepath.Join(config, "earshot", "worker.env"), 0o600, append(w.settings, "DISCORD_TOKEN="+w.discord.Token)...)
	put(filepath.Join(config, "earshot", "server.env"), 0o600, append(w.settings, "DISCORD_MCP_ACCESS_TOKEN="+bearer)...)
	service(0, "install", "--port", "0")
	path := filepath.Join(w.home, ".config", "systemd", "user", "earshot.service")
	unit := string(must(os.ReadFile(path))(t))
	assert.NotContains(t, unit, w.discord.Token)
	assert.NotContains(t, unit, bearer)

	words := func(key string) (words []string) {
		lines := strings.Join(regexp.MustCompile(`(?m)^`+key+`=.*`).FindAllString(unit, -1), " ")
		for _, match := range regexp.MustCompile(`"(.*?)"`).FindAllStringSubmatch(lines, -1) {
			words = append(words, match[1])
		}
		return words
	}
	command := exec.Command(words("ExecStart")[0], words("ExecStart")[1:]...)
	command.Env, command.Dir = words("Environment"), w.home
	up := w.spawn(command)
	must(up.Await(w.ctx, "Earshot is ready"))(t)
	assert.Contains(t, service(1, "install"), "already running")
	w.stop(up)

	service(0, "uninstall")
	assert.NoFileExists(t, path)
}
