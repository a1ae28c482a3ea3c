//go:build unix

package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/earshot-mcp/earshot/adapters/socket"
	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/admin"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/core/protocol"
)

const socketTimeout = 5 * time.Second

func (r *Report) socket(ctx context.Context, c config.Config) {
	if c.SocketGroup != config.NoGroup {
		r.socketFolder(c)
	}
	check := r.check("socket")
	if info, err := os.Lstat(c.Socket); err == nil && info.Mode().Type() != fs.ModeSocket {
		check.fail(c.Socket+" is not a socket", "move it out of the way")
		return
	}
	conn, err := net.DialTimeout("unix", c.Socket, socketTimeout)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		check.note("no worker listens at "+c.Socket, "start "+program.Name()+"; if it runs, its log says what it waits for")
		if live, err := admin.Ask(ctx, c.StateDir); err == nil && live.Trouble.Condition != "" {
			r.worker(ctx, c.StateDir) // it is waiting for its store
		}
		return
	case err != nil:
		check.fail(err.Error(), "run doctor as the worker's user, or correct MCP_EVENTS_SOCKET")
		return
	}
	_ = conn.Close()

	ctx, cancel := context.WithTimeout(ctx, socketTimeout)
	defer cancel()
	client := socket.NewClient(c.Socket, c.Owner).ExpectBot(c.Scope.Bot)
	defer client.Close()
	if _, err := client.List(ctx, protocol.Caller{Principal: c.Owner}); err != nil {
		check.fail(fmt.Sprintf("a server's call to %s fails: %v", c.Socket, err), "restart the worker with these settings")
		return
	}
	check.pass("a worker answers at %s", c.Socket)
	r.worker(ctx, c.StateDir)
	if live, err := admin.Ask(ctx, c.StateDir); err == nil { // the worker check has reported any error
		r.sameFeatures(c.Scope.Features, "the running worker", live.Features, "restart it, and see that its environment sets no other MCP_EVENTS_FEATURES")
	}
}

// worker asks the running worker about the gateway, which doctor itself does not open.
func (r *Report) worker(ctx context.Context, stateDir string) {
	check := r.check("worker")
	health, err := admin.Check(ctx, stateDir)
	state := fmt.Sprintf("its store is %s and its gateway is %s", health.Store, health.Gateway)
	switch {
	case err != nil:
		check.fail(err.Error(), "restart the worker with these settings")
	case !health.Healthy:
		check.fail(state+admin.Cause(ctx, stateDir),
			cmp.Or(health.Fix, "look for the reason in "+program.Name()+" status and in the worker's log"))
	default:
		check.pass("%s", state)
	}
}

// socketFolder checks what a server needs that runs as another user.
func (r *Report) socketFolder(c config.Config) {
	check, folder := r.check("socket folder"), filepath.Dir(c.Socket)
	groups, _ := os.Getgroups() // without them the primary group still counts
	info, err := os.Stat(folder)
	switch {
	case os.Geteuid() != 0 && !slices.Contains(append(groups, os.Getegid()), c.SocketGroup):
		check.fail(fmt.Sprintf("this user is not in group %d", c.SocketGroup), "add the worker's user to MCP_EVENTS_SOCKET_GROUP")
	case folder == c.StateDir:
		check.note("the socket lies in the state folder, which its group cannot enter", "set MCP_EVENTS_SOCKET to a path in another folder")
	case err != nil || !info.IsDir() || !writable(folder):
		check.fail(folder+" is not a folder that this user can write to", "make it for the worker's user and MCP_EVENTS_SOCKET_GROUP, with mode 0750")
	case info.Mode()&0o022 != 0 && info.Mode()&fs.ModeSticky == 0:
		check.note(fmt.Sprintf("%s has mode %04o, so other users can replace the socket", folder, info.Mode().Perm()), "give it mode 0750 with chmod")
	case info.Mode()&0o001 == 0 && (info.Mode()&0o010 == 0 || int(info.Sys().(*syscall.Stat_t).Gid) != c.SocketGroup):
		check.fail(fmt.Sprintf("group %d cannot enter %s", c.SocketGroup, folder), "give the folder that group and mode 0750")
	default:
		check.pass("group %d can enter %s", c.SocketGroup, folder)
	}
}
