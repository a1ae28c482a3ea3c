//go:build unix

package service

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// mark stands near the top of each file of ours. Later versions know the file by it, so it never changes.
const mark = "Written by `earshot service install`, which overwrites it."

// installed reports whether our file is at path. Anything else there is an error.
func installed(path string) (bool, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return false, err
		}
		defer file.Close()
		top, err := io.ReadAll(io.LimitReader(file, 1024))
		if err != nil || strings.Contains(string(top), mark) {
			return err == nil, err
		}
	}
	return false, fmt.Errorf("%s was not written by Earshot, and is left as it is; move it away first", path)
}

// write never leaves half a file, which might lack the mark.
func write(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".earshot")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(text)
	if err = errors.Join(err, draft.Chmod(0o644), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
