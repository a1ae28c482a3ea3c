//go:build unix

package acceptance

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

const (
	modulePrefix = "github.com/earshot-mcp/earshot"
	// checkoutState prints all that a release must leave alone.
	checkoutState = "git symbolic-ref HEAD; git show-ref --heads; git status --porcelain --ignored"
)

// releasable returns a committed copy of the working tree, and an environment in which neither git nor Go
// can reach a host.
func releasable(t *testing.T) (clone string, env []string) {
	clone, env = outsider(t)
	env = append(env, "GIT_CONFIG_GLOBAL=/dev/null", "GIT_ALLOW_PROTOCOL=file",
		"GONOPROXY="+modulePrefix, "TMPDIR="+t.TempDir())
	shell(t, clone, `git config user.name test && git config user.email test@example.invalid
		mkdir scripts && cp "$ROOT/scripts/release.sh" scripts && git add . && git commit -qm script`,
		append(env, "ROOT="+must(launch.Root())(t))...)
	return clone, env
}

func TestAReleaseCanBeInstalledAndEachLibraryFetchedAlone(t *testing.T) {
	onlyOn(t, sqlite)
	// This comes before the world, so that compiling takes no time from the parallel tests.
	clone, env := releasable(t)
	before := shell(t, clone, checkoutState, env...)
	said := shell(t, clone, "scripts/release.sh v1.2.3", env...)
	assert.Equal(t, before, shell(t, clone, checkoutState, env...))
	assert.Empty(t, shell(t, clone, `ls -A "$TMPDIR"; find "$GOMODCACHE" -path '*@v1.2.3*' -path '*earshot*'`, env...))
	assert.Equal(t, "v1.2.3\n", shell(t, clone, "git describe --tags --match 'v*' v1.2.3^{commit}", env...))

	// Users get only what the printed command pushes.
	origin, bin := t.TempDir(), t.TempDir()
	shell(t, clone, `git init -q --bare -b main "$ORIGIN" && git remote add origin "$ORIGIN" && git push -q origin main
		`+regexp.MustCompile(`git push .*`).FindString(said), append(env, "ORIGIN="+origin)...)
	env = append(env, "GOBIN="+bin, "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+origin+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+modulePrefix)

	shell(t, bin, "go install "+modulePrefix+"/apps/earshot@v1.2.3", env...)
	assert.Contains(t, shell(t, bin, "./earshot version"), "earshot v1.2.3 ")

	libraries := strings.Fields(shell(t, clone, "ls -d core contracts adapters/* apps/worker apps/server apps/listen"))
	for _, library := range libraries {
		module := modulePrefix + "/" + library
		got := shell(t, t.TempDir(), "go mod init example.com/user && go get "+module+"@v1.2.3 && cat go.mod", env...)
		assert.Contains(t, got, module+" v1.2.3")
	}
	// The checksums that the release recorded are those of the published modules.
	shell(t, clone, "git checkout -q apps/earshot/v1.2.3 && go list -C apps/earshot -deps .", env...)

	newWorld(t).firstAnswerFrom(filepath.Join(bin, "earshot"))
}

func TestAReleaseThatIsRefusedOrFailsLeavesNothing(t *testing.T) {
	onlyOn(t, sqlite)
	t.Parallel()
	clone, env := releasable(t)
	// Nothing is installed here, so the user's cache can be read in place, which saves unpacking it.
	env = append(env, "GOMODCACHE="+strings.TrimSpace(shell(t, clone, "go env GOMODCACHE", "GOWORK=off")), "GOPROXY=off")
	refused := func(version, cause string) {
		t.Helper()
		const state = checkoutState + `; git tag; ls -A "$TMPDIR"`
		before := shell(t, clone, state, env...)
		assert.Contains(t, shell(t, clone, `! scripts/release.sh "$TAG"`, append(env, "TAG="+version)...), cause)
		assert.Equal(t, before, shell(t, clone, state, env...))
	}

	for _, bad := range []string{"", "1.2.3", "v1.2", "v1.02.3", "v1.2.3+x", "v1.2.3-01", "v1.2.3\n", "--help"} {
		refused(bad, "looks like v1.2.3")
	}
	refused("v2.0.0", "end in /v2")
	refused("v10.0.0", "end in /v10")

	shell(t, clone, "git tag core/v0.1.0", env...)
	refused("v0.1.0", "core/v0.1.0")

	require.NoError(t, os.WriteFile(filepath.Join(clone, "core", "new.go"), nil, 0o600))
	refused("v0.2.0", "core/new.go")
	require.NoError(t, os.Remove(filepath.Join(clone, "core", "new.go")))

	// This tag stands in the way of one new tag, so the very last step fails.
	shell(t, clone, "git tag apps/earshot", env...)
	refused("v0.2.0-rc.1", "apps/earshot/v0.2.0-rc.1")

	shell(t, clone, ": >apps/earshot/go.sum && git commit -qam untidy", env...)
	refused("v0.2.0", "make tidy")
}
