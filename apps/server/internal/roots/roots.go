// Package roots opens the files that an agent may send by path, and no others.
package roots

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// The refusals. None tells whether something outside the roots exists.
var (
	errNoRoots   = errors.New("MCP_FILE_ROOTS is not set, so no file can be sent by path")
	errRelative  = errors.New("it is not an absolute path")
	errOutside   = errors.New("there is no such file inside a folder of MCP_FILE_ROOTS")
	errPrivate   = errors.New("it belongs to Earshot's settings or state")
	errIrregular = errors.New("it is not a regular file")
	errDenied    = errors.New("the server's user may not read it")
)

// Roots says what may be opened. Everything is looked up anew at each call, and compared by identity and not by name,
// so that no link, mount or letter case gets around it.
type Roots struct {
	// Allowed are the folders whose files may be opened, at any depth.
	Allowed []string
	// Private are files and folders that are never opened, even if an allowed folder lies inside one.
	Private []string
	// Shared are folders that hold private files among other things, as a home may. They are private too,
	// except for an allowed folder further down.
	Shared []string
}

// Open opens a regular file for reading. It never blocks on a pipe or a device.
func (r Roots) Open(path string) (fs.File, error) {
	switch {
	case len(r.Allowed) == 0:
		return nil, errNoRoots
	case !filepath.IsAbs(path):
		return nil, errRelative
	case len(path) > maxPath:
		return nil, errOutside
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, errOutside
	}
	root, inside := r.nearest(path)
	if root == "" {
		return nil, errOutside
	}
	if liesIn(root, identify(r.Private)) {
		return nil, errPrivate
	}
	file, err := descend(root, inside, r.forbidden())
	switch {
	case err == nil:
		return file, nil
	case errors.Is(err, errPrivate), errors.Is(err, errIrregular):
		return nil, err
	case errors.Is(err, fs.ErrPermission):
		return nil, errDenied
	}
	return nil, errOutside
}

// maxPath is the longest path that a system takes, in bytes.
const maxPath = 4096

// nearest returns the deepest allowed folder that holds path, and the way from there. Neither has a link in it.
func (r Roots) nearest(path string) (root, inside string) {
	for _, allowed := range r.Allowed {
		folder, err := filepath.EvalSymlinks(allowed)
		if err != nil || len(folder) <= len(root) {
			continue
		}
		if way, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(way) {
			root, inside = folder, way
		}
	}
	return root, inside
}

// forbidden includes what is in the folders, since a hard link, or the target of a link there, has another name elsewhere.
func (r Roots) forbidden() identities {
	paths := slices.Concat(r.Private, r.Shared)
	for _, folder := range r.Private {
		_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, _ error) error {
			paths = append(paths, filepath.Join(folder, name))
			return nil // a part that cannot be listed is still known by its folder
		})
	}
	for _, folder := range r.Shared {
		entries, _ := os.ReadDir(folder) // likewise
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if info, err := os.Stat(path); err == nil && !info.IsDir() {
				paths = append(paths, path)
			}
		}
	}
	return identify(paths)
}

// descend opens one name at a time, and checks that it got what it had looked at. So a link that is put
// in its way meanwhile leads nowhere.
func descend(root, inside string, forbidden identities) (*os.File, error) {
	folder, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	names := strings.Split(inside, string(filepath.Separator))
	for _, name := range slices.Concat([]string{"."}, names[:len(names)-1]) {
		seen, err := look(folder, name, fs.ModeDir, forbidden)
		if err != nil {
			return nil, err
		}
		next, err := folder.OpenRoot(name)
		if err != nil {
			return nil, err
		}
		_ = folder.Close()
		folder = next
		if got, err := folder.Stat("."); err != nil || !os.SameFile(seen, got) {
			return nil, errOutside
		}
	}
	return openRegular(folder, names[len(names)-1], forbidden)
}

func openRegular(folder *os.Root, name string, forbidden identities) (*os.File, error) {
	seen, err := look(folder, name, 0, forbidden)
	if err != nil {
		return nil, err
	}
	file, err := folder.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if got, err := file.Stat(); err != nil || !os.SameFile(seen, got) || !got.Mode().IsRegular() {
		_ = file.Close()
		return nil, errOutside
	}
	return file, nil
}

func look(folder *os.Root, name string, want fs.FileMode, forbidden identities) (fs.FileInfo, error) {
	info, err := folder.Lstat(name)
	switch {
	case err != nil:
		return nil, err
	case forbidden.has(info):
		return nil, errPrivate
	case info.Mode().Type() != want:
		return nil, errIrregular
	}
	return info, nil
}

// identities are files and folders, under whatever name.
type identities []fs.FileInfo

func identify(paths []string) (found identities) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			found = append(found, info)
		}
	}
	return found
}

func (all identities) has(info fs.FileInfo) bool {
	return slices.ContainsFunc(all, func(one fs.FileInfo) bool { return os.SameFile(one, info) })
}

func liesIn(path string, folders identities) bool {
	if info, err := os.Stat(path); err == nil && folders.has(info) {
		return true
	}
	parent := filepath.Dir(path)
	return parent != path && liesIn(parent, folders)
}
