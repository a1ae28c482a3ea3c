package sqlite

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/event"
)

func TestAStoreReopensAtAnyPathWithWhatItHeld(t *testing.T) {
	for _, name := range []string{"plain", "a b", "a?mode=ro", "a#b", "100%", "%41", "é&=+", ":memory:", "file:a"} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			s := openAt(t, name)
			require.NoError(t, grow(t.Context(), s, 3))
			want, err := s.Bounds(t.Context())
			require.NoError(t, err)
			require.NoError(t, s.Close())

			files := filesBeside(t, name)
			assert.Len(t, files, 1)
			assert.NotEmpty(t, files[name])
			bounds, err := openAt(t, name).Bounds(t.Context())
			require.NoError(t, err)
			assert.Equal(t, want, bounds)
		})
	}
}

func TestAllFilesArePrivate(t *testing.T) {
	path := newPath(t)
	for range 2 { // as they are created, and after their modes were widened
		require.NoError(t, grow(t.Context(), openAt(t, path), 1))
		for _, file := range []string{path, path + "-wal", path + "-shm"} {
			info, err := os.Stat(file)
			require.NoError(t, err)
			assert.Equal(t, fs.FileMode(0o600), info.Mode().Perm(), file)
			require.NoError(t, os.Chmod(file, 0o644))
		}
	}
}

func TestWritesAreSyncedToAWriteAheadLog(t *testing.T) {
	s := openAt(t, newPath(t))
	for pragma, want := range map[string]string{"journal_mode": "wal", "synchronous": "2", "foreign_keys": "1", "secure_delete": "1"} {
		var value string
		require.NoError(t, s.db.write(t.Context(), func(c *conn) error { return c.scan([]any{&value}, "PRAGMA "+pragma) }))
		assert.Equal(t, want, value, pragma)
	}
}

func TestARefusedFileIsLeftAsItWas(t *testing.T) {
	script := func(text string) func(*testing.T, string) {
		return func(t *testing.T, path string) { runSQL(t, path, text) }
	}
	for name, c := range map[string]struct {
		create func(t *testing.T, path string)
		want   error
		says   string
	}{
		"another program's tables": {script(`CREATE TABLE notes (text)`), ErrNotAStore, "application id is 0x0"},
		"another program's id":     {script(`PRAGMA journal_mode = WAL; PRAGMA application_id = 7`), ErrNotAStore, "application id is 0x7"},
		"no database": {func(t *testing.T, path string) {
			require.NoError(t, os.WriteFile(path, []byte("a shopping list"), 0o600))
		}, ErrNotAStore, "not an SQLite database"},
		"a copy that was cut short": {func(t *testing.T, path string) {
			require.NoError(t, openAt(t, path).Close())
			require.NoError(t, os.Truncate(path, 8192))
		}, ErrDamaged, "restore a backup"},
		"a newer format": {func(t *testing.T, path string) {
			require.NoError(t, openAt(t, path).Close())
			runSQL(t, path, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (99, 1)`)
		}, ErrNewerFormat, "has format 99, and this version reads up to format 2"},
	} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			c.create(t, path)
			require.NoError(t, os.Chmod(path, 0o644))
			before := filesBeside(t, path)

			_, err := Open(t.Context(), path)
			assert.ErrorIs(t, err, c.want)
			assert.ErrorContains(t, err, c.says)
			assert.Equal(t, before, filesBeside(t, path))
			info, err := os.Stat(path)
			require.NoError(t, err)
			assert.Equal(t, fs.FileMode(0o644), info.Mode().Perm())
		})
	}
}

func TestAStoreOpensReadsAndClosesBesideAWriterWithoutWriting(t *testing.T) {
	path := newPath(t)
	worker := openAt(t, path)
	require.NoError(t, grow(t.Context(), worker, 3))
	// The write lock is held throughout, so whatever asked for it would fail.
	require.NoError(t, worker.Append(t.Context(), nil, func(want event.Bounds, _ map[string]bool) []event.Entry {
		command := openAt(t, path)
		bounds, err := command.Bounds(t.Context())
		assert.NoError(t, err)
		assert.Equal(t, want, bounds)
		assert.NoError(t, command.Close())
		return nil
	}))
	assert.FileExists(t, path+"-wal")
	assert.NoError(t, grow(t.Context(), worker, 1))
}

func TestAnInterruptedCreationIsFinished(t *testing.T) {
	path := newPath(t)
	runSQL(t, path, `PRAGMA application_id = 0x45415253`)
	assert.NoError(t, grow(t.Context(), openAt(t, path), 1))
}

func TestAMissingFolderIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing", "earshot.sqlite")
	_, err := Open(t.Context(), path)
	assert.ErrorIs(t, err, fs.ErrNotExist)
	assert.ErrorContains(t, err, path)
}
