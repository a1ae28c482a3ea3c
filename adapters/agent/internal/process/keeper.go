//go:build unix

package process

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// keeperName is the keeper's argv[0]. It lacks the product's name, so that killing the runner by name spares it.
const keeperName = "agent-keeper"

const (
	grace     = time.Second     // between SIGTERM and SIGKILL
	patience  = 5 * time.Second // after SIGKILL, for a process that is stuck in the kernel or is another user's
	killEvery = 20 * time.Millisecond
	lookEvery = time.Second // where orphans are not adopted
)

// The keeper's files.
const (
	ordersFD  = 3 + iota // a byte releases the script; the end of the file ends it
	reportsFD            // the script's pid and then its wait status, a line each
	stdinFD
	stdoutFD
	stderrFD
)

const cannotExecute = 126 << 8 // as a wait status

func init() {
	if len(os.Args) == 3 && os.Args[0] == keeperName {
		keep(os.Args[1], os.Args[2])
		syscall.Exit(0) // os.Exit would run the hooks of the race detector and of coverage
	}
}

func keep(shell, script string) {
	for fd := ordersFD; fd <= stderrFD; fd++ {
		syscall.CloseOnExec(fd)
	}
	orders, reports := os.NewFile(ordersFD, "orders"), os.NewFile(reportsFD, "reports")
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	adopts := adoptOrphans()

	pid, err := syscall.ForkExec(shell, []string{"sh", "-c", script}, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{stdinFD, stdoutFD, stderrFD}, Sys: scriptAttributes(),
	})
	if err != nil {
		fmt.Fprintf(reports, "0\n%d\n", cannotExecute)
		return
	}
	fmt.Fprintln(reports, pid)
	for fd := stdinFD; fd <= stderrFD; fd++ {
		_ = syscall.Close(fd)
	}

	k := keeper{family: family{root: os.Getpid()}, adopts: adopts, childless: make(chan struct{})}
	if !adopts {
		k.family.groups = map[int]bool{pid: true}
	}
	go k.reap(pid, reports)
	released := make(chan bool, 1)
	go func() {
		n, _ := orders.Read(make([]byte, 1))
		released <- n > 0
	}()
	if k.hold(released, signals) {
		k.end()
	}
}

type keeper struct {
	family    family
	adopts    bool // all that the script starts stays below the keeper
	childless chan struct{}
}

func (k *keeper) reap(script int, reports *os.File) {
	defer close(k.childless)
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case pid == script:
			fmt.Fprintln(reports, uint32(status))
		}
	}
}

// hold waits for as long as the script may run, and reports whether something has to be ended.
func (k *keeper) hold(released <-chan bool, signals <-chan os.Signal) bool {
	var looks <-chan time.Time
	if !k.adopts {
		looks = time.Tick(lookEvery)
	}
	for childless := k.childless; ; {
		select {
		case release := <-released:
			return !release
		case <-signals:
			return true
		case <-childless:
			childless = nil
		case <-looks:
		}
		if k.alone() {
			return false
		}
	}
}

// alone reports whether nothing is left to keep.
func (k *keeper) alone() bool {
	if !k.adopts {
		k.family.look()
	}
	select {
	case <-k.childless:
		return k.adopts || len(k.family.groups) == 0
	default:
		return false
	}
}

func (k *keeper) end() {
	began := time.Now()
	k.family.signal(syscall.SIGTERM, syscall.SIGCONT) // a stopped process cannot act on SIGTERM
	for childless := k.childless; !k.alone() && time.Since(began) < grace+patience; {
		if time.Since(began) >= grace {
			k.family.signal(syscall.SIGKILL)
		}
		select {
		case <-childless:
			childless = nil
		case <-time.After(killEvery):
		}
	}
}
