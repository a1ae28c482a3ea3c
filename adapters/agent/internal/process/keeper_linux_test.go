package process

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const callerVariable = "PROCESS_TEST_SCRIPT"

// TestMain lets the test program stand for a runner that is about to be killed.
func TestMain(m *testing.M) {
	if script := os.Getenv(callerVariable); script != "" {
		p, err := Start(Spec{Script: script, Env: os.Environ(), Stdout: os.Stdout})
		if err != nil {
			panic(err)
		}
		_ = p.Wait()
		<-p.Gone()
		return
	}
	m.Run()
}

// Each of these prints the pid of a process that is hard to end.
var escapes = map[string]string{
	"a child":           `sleep 600 & echo $!; wait`,
	"its own session":   `setsid sh -c 'echo $$; exec sleep 600' & wait`,
	"a double fork":     `(setsid sh -c 'echo $$; exec sleep 600' &); sleep 600`,
	"left behind":       `(setsid env -i sh -c 'echo $$; exec sleep 600' &)`,
	"deaf to SIGTERM":   `trap '' TERM; setsid sh -c 'echo $$; exec sleep 600' & wait`,
	"reborn at SIGTERM": `trap 'setsid sleep 600 & exit' TERM; echo $$; while :; do sleep 0.01; done`,
}

func TestKillEndsEveryDescendant(t *testing.T) {
	t.Parallel()
	for name, script := range escapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tap := newTap(t)
			p := start(t, Spec{Script: script, Stdout: tap.far})
			pid := tap.pid()
			p.Kill()
			require.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
			require.Empty(t, tap.rest())
		})
	}
}

func TestNothingOutlivesAKilledCaller(t *testing.T) {
	t.Parallel()
	var all []string
	for _, script := range escapes {
		all = append(all, "sh -c '"+strings.ReplaceAll(script, "'", `'\''`)+"' &")
	}
	for name, sign := range map[string]int{"alone": 1, "with its group": -1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tap := newTap(t)
			caller := exec.Command("/proc/self/exe")
			caller.Env = append(os.Environ(), callerVariable+"="+strings.Join(all, "\n")+" wait")
			caller.Stdout, caller.SysProcAttr = tap.far, &syscall.SysProcAttr{Setpgid: true}
			require.NoError(t, caller.Start())
			t.Cleanup(func() { _ = caller.Process.Kill() })
			for range escapes {
				tap.pid()
			}
			require.NoError(t, syscall.Kill(sign*caller.Process.Pid, syscall.SIGKILL))
			require.EqualError(t, caller.Wait(), "signal: killed")
			require.Empty(t, tap.rest())
		})
	}
}

func TestKillSparesAnotherScript(t *testing.T) {
	t.Parallel()
	tap := newTap(t)
	start(t, Spec{Script: escapes["left behind"], Stdout: tap.far})
	spared := tap.pid()
	p := start(t, Spec{Script: escapes["left behind"], Stdout: tap.far})
	tap.pid()
	p.Kill()
	require.NoError(t, syscall.Kill(spared, 0))
}

func TestTheShellDiesWithAKilledKeeper(t *testing.T) {
	t.Parallel()
	tap := newTap(t)
	p := start(t, Spec{Script: "echo up; exec sleep 600", Stdout: tap.far})
	tap.line()
	require.NoError(t, p.keeper.Process.Kill())
	require.EqualError(t, p.Wait(), "signal: killed")
	require.Empty(t, tap.rest())
}

func TestTheScriptLeadsASessionWithNoTerminal(t *testing.T) {
	t.Parallel()
	tap := newTap(t)
	start(t, Spec{Script: `echo $$; cut -d' ' -f5-7 /proc/$$/stat`, Stdout: tap.far})
	pid := tap.pid()
	require.Equal(t, fmt.Sprintf("%d %d 0", pid, pid), tap.line())
}

func TestAFileIsPassedAsItIs(t *testing.T) {
	t.Parallel()
	file, err := os.Create(t.TempDir() + "/file")
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, start(t, Spec{Script: "test -f /dev/stdin -a -f /dev/stdout", Stdin: file, Stdout: file}).Wait())
}
