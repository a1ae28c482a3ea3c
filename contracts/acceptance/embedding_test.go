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

// shell runs a script in a folder and returns its output.
func shell(t *testing.T, dir, script string, env ...string) string {
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir, command.Env = dir, append(os.Environ(), env...)
	out, err := command.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// outsider returns a git copy of the working tree, and an environment in which Go takes other modules
// from the user's cache, without the network and without writing there.
func outsider(t *testing.T) (clone string, env []string) {
	clone = t.TempDir()
	root := must(launch.Root())(t)
	shell(t, root, `tar -cf - --exclude node_modules go.work core contracts adapters apps docs/examples | tar -xf - -C "$CLONE"
		cd "$CLONE" && git init -q -b main && git add . && git commit -qm copy`,
		"CLONE="+clone, "GIT_CONFIG_GLOBAL=/dev/null", "GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.invalid")
	cache := strings.TrimSpace(shell(t, root, "go env GOMODCACHE"))
	return clone, []string{
		"GOWORK=off", "GOSUMDB=off", "GOPROXY=file://" + cache + "/cache/download", "GOMODCACHE=" + t.TempDir(),
		"GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0",
	}
}

// codeBlock returns the first block of a page under docs that is in the language and holds the text.
func codeBlock(t *testing.T, name, language, text string) string {
	page := string(must(os.ReadFile(filepath.Join(must(launch.Root())(t), "docs", name)))(t))
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		if strings.Contains(block[1], text) {
			return block[1]
		}
	}
	require.FailNow(t, "no such block", "%s in %s", text, name)
	return ""
}

func TestTheEmbeddingRecipeWorksOutsideTheCheckout(t *testing.T) {
	onlyOn(t, sqlite)
	t.Parallel()
	clone, env := outsider(t)
	project := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(project, "main.go"), []byte(codeBlock(t, "embedding.md", "go", "package main")), 0o600))

	out := shell(t, project, strings.ReplaceAll(codeBlock(t, "embedding.md", "sh", "export"), "/path/to/earshot", clone), env...)
	assert.Contains(t, out, `1 note-1 {"text":"hello"}`)
}

func TestTheConsumerExampleMissesNothingAcrossAKill(t *testing.T) {
	onlyOn(t, sqlite)
	binary := filepath.Join(t.TempDir(), "consume")
	require.NoError(t, launch.Build(t.Context(), "docs/examples/consume", binary, buildFlags...))
	w := running(t)
	start := func() *listener {
		l := w.spawnListener(launch.Command(w.home, binary, []string{"DISCORD_MCP_ACCESS_TOKEN=" + bearer}, "--server", w.url))
		l.says("subscribed by push")
		return l
	}
	w.dm("before the first start")
	w.kill(start().Process)
	missed := w.dm("missed \u202e")

	second := start()
	line := second.line()
	assert.Contains(t, line, missed)
	assert.NotContains(t, line, "\u202e")
	live := w.dm("live")
	assert.Contains(t, second.line(), live)
}
