//go:build unix

package roots

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyRegularFilesInsideARootAndOutsideEarshotsOwnAreOpened(t *testing.T) {
	base := t.TempDir()
	at := func(name string) string { return base + "/" + name }
	for _, name := range []string{
		"home/a.txt", "home/deep/er/b.txt", "home/state/db", "home/state/sub/copy", "home/state-notes/c.txt", "home/token",
		"home/dotfiles/worker.env", "home/app/worker.env", "home/app/keys/key", "home/app/out/d.txt", "homely/e.txt", "outside",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(at(name)), 0o700))
		require.NoError(t, os.WriteFile(at(name), []byte(name), 0o600))
	}
	for link, target := range map[string]string{
		"alias": "home", "home/near": "a.txt", "home/absolute": at("home/a.txt"), "home/away": "../outside", "home/up": "..",
		"home/sneak": "state/sub", "home/loop": "loop", "home/state/kept": "../dotfiles/worker.env", "home/null": os.DevNull,
	} {
		require.NoError(t, os.Symlink(target, at(link)))
	}
	for link, target := range map[string]string{"home/hard1": "home/state/sub/copy", "home/hard2": "home/token", "home/hard3": "home/app/worker.env"} {
		require.NoError(t, os.Link(at(target), at(link)))
	}
	require.NoError(t, syscall.Mkfifo(at("home/pipe"), 0o600))
	roots := Roots{
		Allowed: []string{at("missing"), at("alias"), at("home/app/out"), at("home/state/sub")},
		Private: []string{at("alias/state"), at("home/token"), at("home/pipe2"), at("absent")},
		Shared:  []string{at("home/app")},
	}
	require.NoError(t, syscall.Mkfifo(at("home/pipe2"), 0o600))

	for path, want := range map[string]string{
		"home/a.txt": "home/a.txt", "alias/deep/../deep/er/b.txt": "home/deep/er/b.txt", "home/near": "home/a.txt",
		"home/absolute": "home/a.txt", "home/state-notes/c.txt": "home/state-notes/c.txt", "home/app/out/d.txt": "home/app/out/d.txt",
	} {
		file, err := roots.Open(at(path))
		require.NoError(t, err, path)
		content, _ := io.ReadAll(file)
		assert.Equal(t, want, string(content))
		assert.NoError(t, file.Close())
	}
	for want, paths := range map[error][]string{
		errOutside: {"outside", "nowhere", "homely/e.txt", "home/../outside", "home/away", "home/up/outside", "home/gone", "home/loop", "home/null", "home/a\x00"},
		errPrivate: {
			"home/state/db", "home/state/sub/copy", "home/sneak/copy", "home/token", "home/hard1", "home/hard2", "home/hard3",
			"home/dotfiles/worker.env", "home/app/worker.env", "home/app/keys/key",
		},
		errIrregular: {"home", "home/deep", "home/pipe"},
	} {
		for _, path := range paths {
			_, err := roots.Open(at(path))
			assert.Equal(t, want, err, path)
		}
	}
	_, err := roots.Open("a.txt")
	assert.Equal(t, errRelative, err)
	_, err = Roots{}.Open(at("home/a.txt"))
	assert.Equal(t, errNoRoots, err)
}
