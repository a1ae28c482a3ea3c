//go:build unix

package statedir

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"time"
)

// Listen opens a socket for this user alone or, unless gid is negative, for that group too. It
// replaces the socket of a worker that has died, and nothing else.
func (d *Dir) Listen(path string, gid int) (net.Listener, error) {
	if info, err := os.Lstat(path); err == nil {
		if info.Mode().Type() != fs.ModeSocket {
			return nil, fmt.Errorf("%s is in the socket's way and is not a socket; move it", path)
		}
		if conn, err := net.DialTimeout("unix", path, time.Second); err == nil {
			_ = conn.Close()
			return nil, fmt.Errorf("%w: %s answers; stop that worker first", ErrBusy, path)
		}
		if err := os.Remove(path); err != nil {
			return nil, fmt.Errorf("remove the old socket: %w", err)
		}
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, fmt.Errorf("open MCP_EVENTS_SOCKET, whose folder must exist and be writable: %w", err)
	}
	mode := fs.FileMode(0o600)
	if gid >= 0 {
		mode, err = 0o660, os.Lchown(path, -1, gid)
	}
	if err = errors.Join(err, os.Chmod(path, mode)); err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("set who may open the socket (the worker's user must be in MCP_EVENTS_SOCKET_GROUP): %w", err)
	}
	return listener, nil
}
