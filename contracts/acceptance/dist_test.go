//go:build unix

package acceptance

import (
	"archive/zip"
	"debug/buildinfo"
	"debug/elf"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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
	for _, program := range []string{"earshot", "earshot-worker", "earshot-server", "earshot-listen"} {
		checkShipped(t, folder, program)
	}
	assert.Contains(t, shell(t, folder, "./earshot-server --version"), "v9.8.7")
	assert.Contains(t, shell(t, folder, "./earshot version"), "earshot v9.8.7 ")
	checkPackedPages(t, folder)
	quickStart := string(must(os.ReadFile(filepath.Join(folder, "README.md")))(t))
	assert.Contains(t, quickStart, "./earshot\n")
	assert.Contains(t, quickStart, "](docs/getting-started.md)")
	assert.NotRegexp(t, "(?m)(^ *|`)(make|go) ", quickStart)

	t.Run("earshot", func(t *testing.T) { newWorld(t).firstAnswerFrom(filepath.Join(folder, "earshot")) })
	t.Run("the parts apart", func(t *testing.T) { partsAnswerFrom(t, folder) })
}

// firstAnswerFrom sets up and runs an installed earshot, in a new home and with neither Go nor make on the PATH.
func (w *world) firstAnswerFrom(program string) {
	tools := w.TempDir()
	for _, tool := range []string{"sh", "tr"} {
		require.NoError(w, os.Symlink(must(exec.LookPath(tool))(w), filepath.Join(tools, tool)))
	}
	earshot := func(args ...string) *exec.Cmd {
		command := launch.Command(w.home, program, []string{"PATH=" + tools, "DISCORD_API_URL=" + w.discord.URL}, args...)
		command.Dir = w.home
		return command
	}
	setup := earshot("setup", "--token-stdin", "--author", w.discord.AuthorID, "--exec", "tr a-z A-Z")
	setup.Stdin = strings.NewReader(w.discord.Token)
	require.Zero(w, w.spawn(setup).Exit(w.ctx))

	up := w.spawn(earshot("up", "--port", "0"))
	must(up.Await(w.ctx, "Earshot is ready"))(w)
	assert.Contains(w, must(w.discord.WaitReplies(w.ctx, w.discord.DM("hello").ID, 1))(w)[0].Text, "HELLO")
	w.stop(up)
}

func partsAnswerFrom(t *testing.T, folder string) {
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

// checkPackedPages checks that each link in an archive's pages leads to a file that it holds.
func checkPackedPages(t *testing.T, folder string) {
	code := regexp.MustCompile("(?ms)^ *```.*?^ *```|``.+?``|`[^`]+`")
	link := regexp.MustCompile(`(?m)(?:\]\(|^\[[^\]]+\]: +|(?:href|src)=")([^\s)"#]+)`)
	archive, links := os.DirFS(folder), 0
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		for _, page := range must(fs.Glob(archive, pattern))(t) {
			for _, match := range link.FindAllSubmatch(code.ReplaceAll(must(fs.ReadFile(archive, page))(t), nil), -1) {
				if target := string(match[1]); !strings.Contains(target, ":") {
					_, err := fs.Stat(archive, filepath.Join(filepath.Dir(page), target))
					assert.NoError(t, err, "a link in %s", page)
					links++
				}
			}
		}
	}
	assert.Greater(t, links, 20)
}

// A stand-in for the compiler spares this test a build for another platform.
func TestTheArchiveForWindowsSaysWhatItCanDo(t *testing.T) {
	onlyOn(t, sqlite)
	if _, err := exec.LookPath("zip"); err != nil || runtime.GOOS != "linux" {
		t.Skip("make dist runs on Linux, and needs zip for Windows")
	}
	t.Parallel()
	dist := t.TempDir()
	// go list would fetch the modules that only Windows links, so it is asked about this platform.
	shell(t, must(launch.Root())(t), `
		compile() { touch "$2"; }
		go() { GOOS= GOARCH= command go "$@"; }
		set -- windows/amd64
		. scripts/dist.sh`, "BUILD=compile", "VERSION=v9.8.7", "DIST="+dist)
	archive := must(zip.OpenReader(filepath.Join(dist, "earshot-v9.8.7-windows-amd64.zip")))(t)
	defer archive.Close()
	require.NoError(t, os.CopyFS(dist, archive))

	folder := filepath.Join(dist, "earshot-v9.8.7-windows-amd64")
	assert.Equal(t, "earshot-server.exe\n", shell(t, folder, "ls -d earshot*"))
	assert.Contains(t, shell(t, folder, "cat README.md"), "WSL")
	checkPackedPages(t, folder)
}

func TestPackingTurnsLinksToWhatTheArchiveLacksIntoText(t *testing.T) {
	onlyOn(t, sqlite)
	t.Parallel()
	const kept = "[a](page.md#x) [b](#x) [c](https://example.com/x) [d](../docs/) `[e](gone)`\n```go\nf[T](x)\n```\n"
	packed := shell(t, t.TempDir(), `mkdir docs && touch README.md && printf %s "$PAGE" >docs/page.md
		perl "$ROOT/scripts/dist/unlink.pl" docs/page.md && cat docs/page.md`,
		"ROOT="+must(launch.Root())(t),
		"PAGE="+kept+"[an\nexample](examples/main.go#L3 \"title\") [`core/log`](../core/log) [limits](../README.md#limits)")
	assert.Equal(t, kept+"an\nexample (`docs/examples/main.go` in the source) `core/log` (in the source) "+
		"limits (`README.md` in the source)", packed)
}
