//go:build unix

package folders

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/runner"
)

const (
	home       = ".earshot"
	turnPrefix = "turn-"
	filesName  = "files"
	outboxName = "outbox"
)

var turnName = regexp.MustCompile(`^` + turnPrefix + `[0-9]+$`)

// Workspace is a runner.Workspace.
type Workspace struct {
	dir    string
	dirErr error      // why dir could not be made absolute
	mu     sync.Mutex // so that Sweep never removes a folder that Prepare has just renewed
}

var _ runner.Workspace = (*Workspace)(nil)

// New returns the Workspace under dir/.earshot, which is made when the first turn needs it.
func New(dir string) *Workspace {
	dir, err := filepath.Abs(dir)
	return &Workspace{dir: dir, dirErr: err}
}

// Prepare implements runner.Workspace. It empties the folders if the name has been used before.
func (w *Workspace) Prepare(name string) (_ runner.Folders, err error) {
	defer explain(&err, "make the turn's folders")
	turn := turnPrefix + name
	if !turnName.MatchString(turn) {
		return runner.Folders{}, errors.New("the name is not digits")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	root, err := w.open(ensure)
	if err != nil {
		return runner.Folders{}, err
	}
	defer root.Close()
	if err := remove(root, turn); err != nil {
		return runner.Folders{}, err
	}
	return w.folders(turn), cmp.Or(root.Mkdir(turn, private),
		root.Mkdir(filepath.Join(turn, filesName), private), root.Mkdir(filepath.Join(turn, outboxName), private))
}

func (w *Workspace) folders(turn string) runner.Folders {
	path := filepath.Join(w.dir, home, turn)
	return runner.Folders{Files: filepath.Join(path, filesName), Outbox: filepath.Join(path, outboxName)}
}

// turnOf returns the name of the folder that holds both.
func (w *Workspace) turnOf(folders runner.Folders) (string, error) {
	turn := filepath.Base(filepath.Dir(folders.Files))
	if !turnName.MatchString(turn) || folders != w.folders(turn) {
		return "", errors.New("the folders were not prepared here")
	}
	return turn, nil
}

// Save implements runner.Workspace. It replaces what has the name, and makes the folder again if that is gone.
// An error of content is returned as it is.
func (w *Workspace) Save(folders runner.Folders, name string, content io.Reader) (_ string, err error) {
	from := &source{Reader: content}
	err = w.save(folders, name, from)
	if explain(&err, "save a file"); err != nil {
		return "", cmp.Or(from.err, err)
	}
	return filepath.Join(folders.Files, name), nil
}

func (w *Workspace) save(folders runner.Folders, name string, content io.Reader) error {
	if name == "." || !filepath.IsLocal(name) || name != filepath.Base(name) {
		return errors.New("its name is not that of a file")
	}
	turn, err := w.turnOf(folders)
	if err != nil {
		return err
	}
	files, err := w.open(ensure, turn, filesName)
	if err != nil {
		return err
	}
	defer files.Close()
	return replace(files, name, content)
}

// source remembers a reader's error, to tell it from the disk's.
type source struct {
	io.Reader
	err error
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && err != io.EOF {
		s.err = err
	}
	return n, err
}

// Sweep implements runner.Workspace. It leaves all that Prepare would not have made, and goes on after an error.
func (w *Workspace) Sweep(before time.Time) (err error) {
	defer explain(&err, "sweep")
	root, err := w.open(enter)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	var failed error
	err = list(root, func(name string) {
		if !turnName.MatchString(name) {
			return
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if info, err := root.Lstat(name); err == nil && info.IsDir() && info.ModTime().Before(before) {
			failed = cmp.Or(failed, remove(root, name))
		}
	})
	return cmp.Or(err, failed)
}

// explain says what failed, without the paths that the errors of package os hold.
func explain(err *error, action string) {
	if *err == nil {
		return
	}
	for {
		withPath, ok := errors.AsType[*os.PathError](*err)
		if !ok {
			break
		}
		*err = withPath.Err
	}
	*err = fmt.Errorf("cannot %s in %s: %w", action, home, *err)
}
