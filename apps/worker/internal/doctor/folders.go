//go:build unix

package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// stateDir reports whether a worker could use the folder as this user.
func (r *Report) stateDir(path string) (usable bool) {
	const skipped = "; the store and the socket were not checked"
	check := r.check("state folder")
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if parent := nearestExisting(path); !writable(parent) {
			check.fail(fmt.Sprintf("%s does not exist, and this user cannot write to %s%s", path, parent, skipped),
				"make the folder for this user, or choose another MCP_EVENTS_STATE_DIR")
			return false
		}
		check.pass("the first start will make %s", path)
	case err != nil:
		check.fail(err.Error()+skipped, "run doctor as the worker's user, or choose another MCP_EVENTS_STATE_DIR")
		return false
	case !info.IsDir():
		check.fail(path+" is a symlink or a file"+skipped, "set MCP_EVENTS_STATE_DIR to a real folder")
		return false
	case int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid():
		check.fail(path+" belongs to another user"+skipped, "run doctor and the worker as that user, or chown the folder")
		return false
	case info.Mode().Perm() != 0o700:
		check.note(fmt.Sprintf("%s has mode %04o", path, info.Mode().Perm()), "give it mode 0700 with chmod, as the worker does when it starts")
	default:
		check.pass("%s has mode 0700", path)
	}
	return true
}

func nearestExisting(path string) string {
	for {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return path
		}
		path = filepath.Dir(path)
	}
}

func writable(folder string) bool { return unix.Access(folder, unix.W_OK|unix.X_OK) == nil }
