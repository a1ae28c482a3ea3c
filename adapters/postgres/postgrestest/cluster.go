//go:build unix

package postgrestest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

const patience = time.Minute

// withoutFsync still loses nothing in a Crash, which the operating system's cache survives.
const withoutFsync = "--fsync=off"

// janitorScript waits for the end of its input, which comes however the owner ends, even by SIGKILL.
const janitorScript = `read -r _; "$1/pg_ctl" stop --pgdata "$2/data" --mode immediate; rm -rf "$2"`

// Cluster is a private Postgres on a loopback port. It never outlives the process that started it.
// Its methods are not for concurrent use.
type Cluster struct {
	// URL names an empty database, and stays valid across a Restart.
	URL string

	installation
	dir       string
	arguments []string

	janitor  *exec.Cmd
	lifeline io.Closer

	server *exec.Cmd
	exited chan struct{}
}

// Launch starts a cluster that commits durably, as one in production does. The caller closes it.
func Launch() (*Cluster, error) { return launch("--fsync=on") }

func launch(fsync string) (*Cluster, error) {
	installed, err := findInstallation()
	if err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	password := rand.Text()
	c := &Cluster{
		URL:          "postgres://earshot:" + password + "@127.0.0.1:" + port + "/postgres?sslmode=disable",
		installation: installed,
		arguments:    []string{"-D", "data", "-h", "127.0.0.1", "-p", port, "--unix_socket_directories=", "--max_connections=400", fsync},
	}
	if err := c.makeFolder(); err != nil {
		return nil, err
	}
	if err = c.initialize(password); err == nil {
		err = c.Restart()
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// freePort stays below the ports that the system hands out, so that no connection takes it while the server is down.
func freePort() (string, error) {
	for range 100 {
		port := strconv.Itoa(10000 + mathrand.IntN(20000))
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			return port, listener.Close()
		}
	}
	return "", errors.New("found no free loopback port for Postgres")
}

func (c *Cluster) makeFolder() (err error) {
	if c.dir, err = os.MkdirTemp("", "earshot-postgres-"); err != nil {
		return err
	}
	c.janitor = c.command("/bin/sh", "-c", janitorScript, "janitor", c.bin, c.dir)
	if err = c.give(c.dir); err == nil {
		c.lifeline, err = c.janitor.StdinPipe()
	}
	if err == nil {
		err = c.janitor.Start()
	}
	if err != nil {
		return errors.Join(fmt.Errorf("prepare %s for Postgres: %w", c.dir, err), os.Remove(c.dir))
	}
	return nil
}

// command gives the program a process group of its own, so that a signal to the tests' group spares the janitor.
func (c *Cluster) command(program string, arguments ...string) *exec.Cmd {
	command := exec.Command(program, arguments...)
	command.Dir = c.dir
	command.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C"}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: c.account, Setpgid: true}
	return command
}

func (c *Cluster) initialize(password string) error {
	file := filepath.Join(c.dir, "password")
	if err := errors.Join(os.WriteFile(file, []byte(password), 0o600), c.give(file)); err != nil {
		return err
	}
	output, err := c.command(filepath.Join(c.bin, "initdb"), "--pgdata=data", "--username=earshot", "--pwfile="+file,
		"--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return nil
}

// Restart starts the server again, stopping it first if it runs, and returns once it answers.
func (c *Cluster) Restart() error {
	c.Stop()
	log, err := os.Create(filepath.Join(c.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	server, exited := c.command(filepath.Join(c.bin, "postgres"), c.arguments...), make(chan struct{})
	server.Stderr = log
	if err := server.Start(); err != nil {
		return err
	}
	c.server, c.exited = server, exited
	go func() {
		_ = server.Wait() // its log says more than its status
		close(exited)
	}()
	if err := c.awaitAnswer(); err != nil {
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("start Postgres: %w\n%s", err, output)
	}
	return nil
}

func (c *Cluster) awaitAnswer() error {
	deadline := time.After(patience)
	for {
		err := execute(c.URL, "SELECT 1")
		if err == nil {
			return nil
		}
		select {
		case <-c.exited:
			return errors.New("it exited")
		case <-deadline:
			return err
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Stop ends every session and shuts the server down cleanly.
func (c *Cluster) Stop() { c.end(syscall.SIGINT) }

// Crash ends every process of the server at once, with nothing flushed: the next start must replay the WAL.
func (c *Cluster) Crash() { c.end(syscall.SIGQUIT) }

func (c *Cluster) end(signal os.Signal) {
	if c.server != nil {
		_ = c.server.Process.Signal(signal) // fails only if it has ended already
		<-c.exited
	}
}

// Close ends the server and removes its files.
func (c *Cluster) Close() {
	c.Crash()
	c.lifeline.Close()
	_ = c.janitor.Wait() // at worst a temporary folder stays
}
