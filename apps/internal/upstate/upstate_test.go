//go:build unix

package upstate_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/apps/internal/upstate"
)

func TestAClaimIsExclusiveAndTheNextWaitsForItsChildren(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "state")
		expect := func(url string, running bool) {
			t.Helper()
			state, found, err := upstate.Read(dir)
			require.NoError(t, err)
			assert.Equal(t, url, state.URL)
			assert.Equal(t, running, found)
		}
		expect("", false)
		claim, err := upstate.Take(t.Context(), dir)
		require.NoError(t, err)
		require.NoError(t, claim.Publish(upstate.State{URL: "first"}))
		_, err = upstate.Take(t.Context(), dir)
		require.ErrorIs(t, err, upstate.ErrRunning)
		expect("first", true)

		child, err := syscall.Dup(int(claim.ForParts().Fd()))
		require.NoError(t, err)
		require.NoError(t, claim.Close())
		expect("first", false)
		began := time.Now()
		time.AfterFunc(5*time.Second, func() { _ = syscall.Close(child) })
		claim, err = upstate.Take(t.Context(), dir)
		require.NoError(t, err)
		defer claim.Close()
		assert.GreaterOrEqual(t, time.Since(began), 5*time.Second)
		expect("", true)
	})
}

func TestASymlinkIsNoStateFolder(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(t.TempDir(), link))
	_, err := upstate.Take(t.Context(), link)
	assert.ErrorContains(t, err, "is a symlink")
}
