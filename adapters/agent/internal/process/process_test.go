//go:build unix

package process

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// tap is a pipe for a script's output. It ends only when every process that has inherited it is gone.
type tap struct {
	t    *testing.T
	far  *os.File
	near *bufio.Reader
}

func newTap(t *testing.T) *tap {
	near, far, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { closeAll([]*os.File{near, far}) })
	require.NoError(t, near.SetReadDeadline(time.Now().Add(time.Minute)))
	return &tap{t: t, far: far, near: bufio.NewReader(near)}
}

func (tap *tap) line() string {
	line, err := tap.near.ReadString('\n')
	require.NoError(tap.t, err)
	return strings.TrimSpace(line)
}

func (tap *tap) pid() (pid int) {
	_, err := fmt.Sscan(tap.line(), &pid)
	require.NoError(tap.t, err)
	require.Greater(tap.t, pid, 1)
	return pid
}

func (tap *tap) rest() string {
	_ = tap.far.Close()
	rest, err := io.ReadAll(tap.near)
	require.NoError(tap.t, err, "a process still holds the pipe")
	return string(rest)
}

func start(t *testing.T, spec Spec) *Process {
	spec.Env = append(spec.Env, "PATH="+os.Getenv("PATH"))
	p, err := Start(spec)
	require.NoError(t, err)
	t.Cleanup(p.Kill)
	return p
}

func TestAScriptGetsItsStreamsFolderAndEnvironment(t *testing.T) {
	t.Parallel()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	var out, errs strings.Builder
	p := start(t, Spec{
		Script: `cat; echo " $0 $A ${HOME-none} $PWD"; echo oops >&2`, Dir: dir, Env: []string{"A=1"},
		Stdin: strings.NewReader("in"), Stdout: &out, Stderr: &errs,
	})
	require.NoError(t, p.Wait())
	<-p.Gone()
	require.Equal(t, "in sh 1 none "+dir+"\n", out.String())
	require.Equal(t, "oops\n", errs.String())
}

func TestNoEnvironmentInheritsNone(t *testing.T) {
	t.Parallel()
	p, err := Start(Spec{Script: `test -z "$HOME"`})
	require.NoError(t, err)
	require.NoError(t, p.Wait())
}

func TestTheKeepersFilesAreHiddenFromTheScript(t *testing.T) {
	t.Parallel()
	p := start(t, Spec{Script: `for fd in 3 4 5 6 7; do (eval ": >&$fd") && exit $fd; done; exit 0`})
	require.NoError(t, p.Wait())
}

func TestWaitSaysHowTheScriptEnded(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		script, text string
		code         int
	}{
		{"exit 3", "exit status 3", 3},
		{"/", "exit status 126", 126},
		{"no-such-program", "exit status 127", 127},
		{"kill -TERM $$", "signal: terminated", -1},
		{"kill -KILL 0", "signal: killed", -1},
	} {
		err := start(t, Spec{Script: c.script}).Wait()
		require.EqualError(t, err, c.text)
		exit, _ := errors.AsType[exitError](err)
		require.Equal(t, c.code, exit.ExitCode())
	}
}

func TestAMissingFolderIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	_, err := Start(Spec{Script: "true", Dir: filepath.Join(t.TempDir(), "gone")})
	require.EqualError(t, err, "its working folder cannot be entered: no such file or directory")
}

func TestUnreadInputHoldsNothingUp(t *testing.T) {
	t.Parallel()
	require.NoError(t, start(t, Spec{Script: "true", Stdin: strings.NewReader(strings.Repeat("x", 1<<20))}).Wait())
}

func TestKillGivesTimeToCleanUp(t *testing.T) {
	t.Parallel()
	for _, state := range []syscall.Signal{syscall.SIGCONT, syscall.SIGSTOP} {
		tap := newTap(t)
		p := start(t, Spec{Script: `trap 'echo bye; exit' TERM; echo $$; while :; do sleep 0.01; done`, Stdout: tap.far})
		require.NoError(t, syscall.Kill(tap.pid(), state))
		p.Kill()
		require.Equal(t, "bye\n", tap.rest(), state)
	}
}

func TestKillRightAfterStart(t *testing.T) {
	t.Parallel()
	tap := newTap(t)
	p := start(t, Spec{Script: "exec sleep 600", Stdout: tap.far})
	p.Kill()
	require.Error(t, p.Wait())
	require.Empty(t, tap.rest())
}

func TestWhatIsLeftBehindLivesUntilKill(t *testing.T) {
	t.Parallel()
	tap := newTap(t)
	p := start(t, Spec{Script: "sleep 600 & echo $!", Stdout: tap.far, Stderr: io.Discard})
	require.NoError(t, p.Wait())
	require.NoError(t, syscall.Kill(tap.pid(), 0))
	p.Kill()
	require.Empty(t, tap.rest())
}

func TestTheScriptEndsWithItsKeeper(t *testing.T) {
	t.Parallel()
	tap := newTap(t)
	p := start(t, Spec{Script: "sleep 600 & echo up; wait", Stdout: tap.far})
	tap.line()
	require.NoError(t, p.keeper.Process.Signal(syscall.SIGTERM))
	require.EqualError(t, p.Wait(), "signal: terminated")
	require.Empty(t, tap.rest())
}

func TestAFamilyIsFollowedWithoutAdoption(t *testing.T) {
	t.Parallel()
	f := family{root: 10, groups: map[int]bool{11: true}}
	strangers := []row{{1, 0, 1}, {9, 1, 9}, {10, 9, 10}, {50, 1, 50}, {51, 50, 50}}
	look := func(rows ...row) map[int]bool {
		f.update(append(rows, strangers...))
		return f.groups
	}
	require.Equal(t, map[int]bool{11: true, 13: true}, look(row{13, 12, 13}, row{12, 11, 11}, row{11, 10, 11}, row{14, 11, -1}))
	require.Equal(t, map[int]bool{13: true, 15: true}, look(row{13, 1, 13}, row{15, 13, 15}), "orphans are remembered")
	require.Empty(t, look())
	require.Empty(t, look(row{13, 50, 13}), "the number now belongs to another")
}

func BenchmarkStartAndWait(b *testing.B) {
	for b.Loop() {
		p, err := Start(Spec{Script: "true"})
		require.NoError(b, err)
		require.NoError(b, p.Wait())
		<-p.Gone()
	}
}
