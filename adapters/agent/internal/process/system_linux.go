package process

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// executable names the running program even after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

func adoptOrphans() bool {
	_ = os.WriteFile("/proc/self/comm", []byte(keeperName), 0) // or top would call it "exe"
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil
}

// Pdeathsig follows the thread that forks. During init that is the main thread, which lasts as long as the keeper.
func scriptAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

func processTable() ([]row, error) {
	entries, err := os.ReadDir("/proc")
	var table []row
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// It reads "pid (name) state parent group ...", and the name may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		fields := bytes.SplitN(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" "), 5)
		if len(fields) < 5 {
			continue // it has just ended
		}
		parent, _ := strconv.Atoi(string(fields[2]))
		group, _ := strconv.Atoi(string(fields[3]))
		table = append(table, row{pid: pid, parent: parent, group: group})
	}
	return table, err
}
