//go:build unix

package postgrestest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// ErrNotInstalled means that this machine cannot run a private cluster.
var ErrNotInstalled = errors.New("no Postgres server is installed")

// offPath is where packages put the server's programs without adding them to PATH.
var offPath = []string{
	"/usr/lib/postgresql/*/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
}

// Installed returns nil if a private cluster can be started, and otherwise the reason.
func Installed() error {
	_, err := findInstallation()
	return err
}

type installation struct {
	bin     string
	account *syscall.Credential // nil for the caller's own
}

func findInstallation() (installation, error) {
	for _, bin := range candidates() {
		// A package of client programs may hold initdb without the server.
		_, noInitdb := exec.LookPath(filepath.Join(bin, "initdb"))
		_, noServer := exec.LookPath(filepath.Join(bin, "postgres"))
		if noInitdb == nil && noServer == nil {
			account, err := findAccount()
			return installation{bin, account}, err
		}
	}
	return installation{}, fmt.Errorf("%w: found no initdb on PATH, by pg_config, or where Debian and Homebrew put it", ErrNotInstalled)
}

func candidates() (bins []string) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		bins = append(bins, filepath.Dir(initdb))
	}
	if bin, err := exec.Command("pg_config", "--bindir").Output(); err == nil {
		bins = append(bins, strings.TrimSpace(string(bin)))
	}
	for _, pattern := range offPath {
		versions, _ := filepath.Glob(pattern)
		slices.Reverse(versions)
		bins = append(bins, versions...)
	}
	return bins
}

// findAccount chooses who runs the cluster: Postgres refuses to run as root.
func findAccount() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		return nil, fmt.Errorf("%w for root, who needs the user postgres to run it", ErrNotInstalled)
	}
	uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

// give makes a file the cluster's own.
func (i installation) give(path string) error {
	if i.account == nil {
		return nil
	}
	return os.Chown(path, int(i.account.Uid), int(i.account.Gid))
}
