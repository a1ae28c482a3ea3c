//go:build unix

package folders

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/runner"
)

// maxCandidates is how many of an outbox's first names are tried.
const maxCandidates = 1000

// Collect implements runner.Workspace. A file that is too large is left, and does not keep a later one from going.
// An outbox that is gone is empty, and a link in its place counts as one item left.
func (w *Workspace) Collect(
	folders runner.Folders, maxFiles int, maxBytes int64,
) (_ []message.File, left int, err error) {
	defer explain(&err, "read the outbox")
	turn, err := w.turnOf(folders)
	if err != nil {
		return nil, 0, err
	}
	outbox, err := w.open(enter, turn, outboxName)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, 0, nil
	case errors.Is(err, errNoFolder):
		return nil, 1, nil
	case err != nil:
		return nil, 0, err
	}
	defer outbox.Close()

	var names []string
	err = list(outbox, func(name string) {
		left++
		at, _ := slices.BinarySearch(names, name)
		names = slices.Insert(names, at, name)
		names = names[:min(len(names), maxCandidates)]
	})
	var files []message.File
	for _, name := range names {
		if len(files) >= maxFiles {
			break
		}
		if data, ok := readRegular(outbox, name, maxBytes); ok {
			files = append(files, message.File{Name: cleanName(name), Data: data})
			maxBytes -= int64(len(data))
		}
	}
	return files, left - len(files), err
}

// readRegular reads a file if it is regular, has no other name, and fits. A hard link could be any file on the disk.
func readRegular(root *os.Root, name string, limit int64) ([]byte, bool) {
	seen, err := root.Lstat(name)
	if err != nil || !seen.Mode().IsRegular() {
		return nil, false
	}
	// It may have been swapped since, so the open must not wait, and only what was opened is judged.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !os.SameFile(seen, info) || !info.Mode().IsRegular() || info.Size() > limit {
		return nil, false
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || stat.Nlink != 1 {
		return nil, false
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err == nil
}

// cleanName makes a name that a message can carry. No file system allows a longer name than a message does.
func cleanName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r == '\\' || r == unicode.ReplacementChar || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return '_'
		}
		return r
	}, name)
	if strings.Trim(name, ". ") == "" {
		return "file"
	}
	return name
}
