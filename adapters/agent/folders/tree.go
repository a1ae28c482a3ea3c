//go:build unix

package folders

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
)

const (
	private    = 0o700
	ignoreName = ".gitignore"
	// Gemini CLI will not read a file that git ignores, which would keep every attachment from it. It trims each
	// line, and so takes the second as undoing the first. To git that line is about names that begin with " !".
	ignoreAll = "*\n !*\n"
)

var errNoFolder = errors.New("a link or a file stands where a folder belongs; remove it")

// open walks to .earshot and on through the names, by enter or by ensure.
func (w *Workspace) open(step func(*os.Root, string) (*os.Root, error), names ...string) (*os.Root, error) {
	if w.dirErr != nil {
		return nil, w.dirErr
	}
	root, err := os.OpenRoot(w.dir)
	for _, name := range append([]string{home}, names...) {
		if err != nil {
			break
		}
		parent := root
		root, err = step(parent, name)
		_ = parent.Close()
	}
	return root, err
}

// enter opens a folder that is no link. An os.Root alone would follow one that stays inside it.
func enter(parent *os.Root, name string) (*os.Root, error) {
	seen, err := parent.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !seen.IsDir() {
		return nil, errNoFolder
	}
	root, err := parent.OpenRoot(name + "/.") // with the dot, a FIFO that has just taken its place is not opened
	if err != nil {
		return nil, err
	}
	if opened, err := root.Stat("."); err != nil || !os.SameFile(seen, opened) {
		_ = root.Close()
		return nil, cmp.Or(err, errNoFolder)
	}
	return root, nil
}

// ensure enters a folder, and makes it first if it is missing. The folder ends up private, and ignored by git.
func ensure(parent *os.Root, name string) (*os.Root, error) {
	if err := parent.Mkdir(name, private); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	root, err := enter(parent, name)
	if err != nil {
		return nil, err
	}
	if err = root.Chmod(".", private); err == nil && name == home {
		err = ignore(root)
	}
	if err != nil {
		_ = root.Close()
		return nil, err
	}
	return root, nil
}

func ignore(root *os.Root) error {
	if data, ok := readRegular(root, ignoreName, int64(len(ignoreAll))); ok && string(data) == ignoreAll {
		return nil
	}
	if err := replace(root, ignoreName, strings.NewReader(ignoreAll)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil // another turn is writing it
}

// replace writes a new file, and so never through a link. It leaves nothing behind if it fails.
func replace(root *os.Root, name string, content io.Reader) error {
	if err := remove(root, name); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = cmp.Or(err, file.Close()); err != nil {
		_ = root.Remove(name)
	}
	return err
}

// remove also removes read-only folders, such as an unpacked archive may hold.
func remove(root *os.Root, name string) error {
	if err := root.RemoveAll(name); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = fs.WalkDir(root.FS(), name, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(path, private) // RemoveAll reports what is still in the way
		}
		return nil
	})
	return root.RemoveAll(name)
}

// list visits the names in a folder, in no order, and holds only a few at a time.
func list(root *os.Root, visit func(name string)) error {
	folder, err := root.Open(".")
	if err != nil {
		return err
	}
	defer folder.Close()
	for {
		names, err := folder.Readdirnames(256)
		for _, name := range names {
			visit(name)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
