//go:build unix

package service

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	awkward      = `a b %h 100% $HOME ${X} $$ & <é> ; #`
	awkwardQuote = awkward + ` "it's" \n\`
)

func needs(t *testing.T, program string) string {
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("EARSHOT_TEST_REQUIRE_SERVICE_CHECKS") != "1" {
		t.Skip(err)
	}
	require.NoError(t, err)
	return path
}

// verify has systemd load a unit as a test, which asks no running manager. At the level debug it prints what it read.
func verify(t *testing.T, scope, level, unit string) string {
	dir := t.TempDir()
	path := filepath.Join(dir, unitName)
	require.NoError(t, write(path, unit))
	command := exec.CommandContext(t.Context(), needs(t, "systemd-analyze"), scope, "--man=no", "verify", path)
	// The path of units holds no others, so that what is wrong with the machine's own does not count.
	command.Env = []string{"HOME=" + dir, "XDG_RUNTIME_DIR=" + dir, "SYSTEMD_LOG_LEVEL=" + level,
		"SYSTEMD_UNIT_PATH=" + dir}
	for _, target := range []string{"basic.target", "sysinit.target"} {
		require.NoError(t, write(filepath.Join(dir, target), "[Unit]\n"))
	}
	out, err := command.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func TestSystemdReadsTheUnitBackExactly(t *testing.T) {
	for _, name := range []string{"plain", awkward, awkwardQuote} {
		binary := filepath.Join(t.TempDir(), name, "earshot")
		require.NoError(t, write(binary, "#!/bin/sh\nprintf '%s\\n' \"$0\" \"$@\"\n"))
		require.NoError(t, os.Chmod(binary, 0o700))
		j := job{[]string{binary, "up", "--host=fe80::1%eth0"}, []variable{{"PATH", "/bin:/" + name}}}
		unit := systemd{}.render(j)
		assert.Empty(t, verify(t, "--user", "info", unit))

		read := verify(t, "--user", "debug", unit)
		for _, line := range []string{
			"Environment: PATH=/bin:/" + name, "Restart: on-failure", "KillMode: mixed", "TimeoutStopSec: 2min",
		} {
			assert.Contains(t, read, "\t"+line+"\n")
		}
		assert.Contains(t, unit, "\nRestartPreventExitStatus=78\n")
		assert.Contains(t, unit, "\nExecStart=:", "or systemd would fill in $HOME when it starts the command")
		// systemd prints the words quoted for a shell, so one can run them.
		_, words, _ := strings.Cut(read, "Command Line: ")
		words, _, _ = strings.Cut(words, "\n")
		ran, err := exec.CommandContext(t.Context(), "/bin/sh", "-c", words).Output()
		require.NoError(t, err, words)
		assert.Equal(t, strings.Join(j.command, "\n")+"\n", string(ran))
	}
}

type plist struct {
	Label, WorkingDirectory, StandardErrorPath string
	ProgramArguments                           []string
	EnvironmentVariables                       map[string]string
	KeepAlive                                  map[string]bool
	RunAtLoad                                  bool
	ExitTimeOut                                int
}

func parsePlist(t *testing.T, text string) (read plist) {
	const script = "import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))"
	command := exec.CommandContext(t.Context(), needs(t, "python3"), "-c", script)
	command.Stdin = strings.NewReader(text)
	out, err := command.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.NoError(t, json.Unmarshal(out, &read))
	return read
}

func TestAPlistParserReadsTheAgentBackExactly(t *testing.T) {
	home := "/Users/" + awkwardQuote + " ]]> -->"
	j := job{[]string{home + "/earshot", "up"}, []variable{{"PATH", "/bin:" + home}}}
	assert.Equal(t, plist{
		Label: "earshot", WorkingDirectory: home, StandardErrorPath: home + "/Library/Logs/earshot.log",
		ProgramArguments: j.command, EnvironmentVariables: map[string]string{"PATH": "/bin:" + home},
		KeepAlive: map[string]bool{"SuccessfulExit": false}, RunAtLoad: true, ExitTimeOut: 120,
	}, parsePlist(t, launchd{home}.render(j)))
}

func TestTheManualsFilesAreWellFormed(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile("../../../../docs/deploy/" + name)
		require.NoError(t, err)
		return string(text)
	}
	for _, part := range []string{"worker", "server", "runner"} {
		// systemd insists that the program exists.
		unit := strings.Replace(read("earshot-"+part+".service"), "ExecStart=", "ExecStart=/bin/sh ", 1)
		assert.Empty(t, verify(t, "--system", "info", unit), part)
	}
	assert.Equal(t, "earshot.worker", parsePlist(t, read("earshot.worker.plist")).Label)
}
