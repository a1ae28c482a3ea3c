package acceptance

import (
	"debug/buildinfo"
	"debug/elf"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

func TestTheArchiveOfMakeDistRunsTheMainJobOutsideTheCheckout(t *testing.T) {
	onlyOn(t, sqlite)
	if runtime.GOOS != "linux" {
		t.Skip("make dist runs on Linux")
	}
	// This comes before the world, so that compiling takes no time from the parallel tests.
	dist := t.TempDir()
	shell(t, must(launch.Root())(t), `make dist VERSION=v9.8.7 DIST="$TO" PLATFORMS=linux/`+runtime.GOARCH, "TO="+dist, "MAKEFLAGS=")
	name := "earshot-v9.8.7-linux-" + runtime.GOARCH
	assert.Equal(t, name+".tar.gz: OK\n", shell(t, dist, "sha256sum -c SHA256SUMS && tar -xzf *.tar.gz", "LC_ALL=C"))
	folder := filepath.Join(dist, name)
	for _, file := range []string{"LICENSE", "NOTICE", "licenses/go/LICENSE", "docs/deploy/earshot-worker.service"} {
		assert.FileExists(t, filepath.Join(folder, file))
	}
	for _, app := range []string{"worker", "server", "listen"} {
		checkShipped(t, folder, "earshot-"+app)
	}
	assert.Contains(t, shell(t, folder, "./earshot-server --version"), "v9.8.7")

	w := newWorld(t)
	unpacked := func(command *exec.Cmd) *exec.Cmd {
		command.Dir, command.Path = folder, filepath.Join(folder, filepath.Base(command.Path))
		return command
	}
	w.worker = w.spawn(unpacked(w.command("worker", nil)))
	w.await("gateway up")
	w.url = must(w.spawn(unpacked(w.command("server", nil, "serve", "--http", "--port", "0"))).URL(w.ctx))(t)
	listen := w.spawn(unpacked(w.command("listen", nil, "--server", w.url, "--event", dms, "--db", filepath.Join(w.home, "listen.sqlite"), "--exec", "tr a-z A-Z")))
	must(listen.Await(w.ctx, "subscribed"))(t)
	assert.Equal(t, "HELLO", must(w.discord.WaitReplies(w.ctx, w.discord.DM("hello").ID, 1))(t)[0].Text)
}

// checkShipped checks that a program is static, and comes with a licence for each module that it says it holds.
func checkShipped(t *testing.T, folder, program string) {
	binary := must(elf.Open(filepath.Join(folder, program)))(t)
	defer binary.Close()
	assert.Nil(t, binary.Section(".interp"), "%s needs a dynamic linker", program)

	modules := must(buildinfo.ReadFile(filepath.Join(folder, program)))(t).Deps
	require.NotEmpty(t, modules)
	for _, module := range modules {
		if !strings.HasPrefix(module.Path, "github.com/earshot-mcp/earshot/") {
			assert.NotEmpty(t, must(filepath.Glob(filepath.Join(folder, "licenses", module.Path, "[LlCc][IiOo][CcPp]*")))(t), module.Path)
		}
	}
}
