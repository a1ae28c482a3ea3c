package sqlite

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// kinds open each kind of file.
var kinds = map[string]fileKind{"store": storeKind, "client": clientKind}

func TestEveryKindOfFileFlushesTheDriveOnMacOS(t *testing.T) {
	for name, kind := range kinds {
		db, err := kind.open(t.Context(), newPath(t))
		require.NoError(t, err)
		for _, pragma := range []string{"fullfsync", "checkpoint_fullfsync"} {
			var on bool
			require.NoError(t, db.write(t.Context(), func(c *conn) error { return c.scan([]any{&on}, "PRAGMA "+pragma) }))
			assert.True(t, on, "%s: %s", name, pragma)
		}
		require.NoError(t, db.close())
	}
}

func TestAFileThatIsGoneBesideItsLogIsRefusedAndNothingIsOverwritten(t *testing.T) {
	for name, kind := range kinds {
		for _, missing := range []bool{false, true} {
			path := newPath(t)
			require.NoError(t, os.WriteFile(path+"-wal", []byte("the last commits"), 0o600))
			if !missing {
				require.NoError(t, os.WriteFile(path, nil, 0o600))
			}
			before := filesBeside(t, path)
			_, err := kind.open(t.Context(), path)
			assert.ErrorIs(t, err, ErrDamaged, name)
			assert.ErrorContains(t, err, path+"-wal", name)
			assert.Equal(t, before, filesBeside(t, path), name)
		}
	}
}

func TestVerifyFindsAnyPageThatIsZeroed(t *testing.T) {
	const pageSize = 4096
	path := newPath(t)
	s := openAt(t, path)
	require.NoError(t, grow(t.Context(), s, 50))
	require.NoError(t, s.Verify(t.Context()))
	stopped, stop := context.WithCancel(t.Context())
	stop()
	require.ErrorIs(t, s.Verify(stopped), context.Canceled)
	require.NoError(t, s.Close())
	runSQL(t, path, "VACUUM") // a free page holds nothing to damage
	sound, err := os.ReadFile(path)
	require.NoError(t, err)

	for at := pageSize; at < len(sound); at += pageSize {
		content := append([]byte(nil), sound...)
		clear(content[at : at+pageSize])
		copied := newPath(t)
		require.NoError(t, os.WriteFile(copied, content, 0o600))
		s, err := Open(t.Context(), copied)
		if err == nil {
			err = s.Verify(t.Context())
			require.NoError(t, s.Close())
		}
		assert.ErrorIs(t, err, ErrDamaged, "page %d", at/pageSize+1)
	}
}
