package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

const withMetrics = "MCP_EVENTS_METRICS_ADDR=127.0.0.1:0"

// resident returns the MiB that processes hold together, the pages of their binaries included.
func resident(processes ...*launch.Process) (mib float64, err error) {
	for _, process := range processes {
		held, err := statusMiB(process.Pid, "VmRSS:")
		if err != nil {
			return 0, err
		}
		mib += held
	}
	return mib, nil
}

// peak returns the most MiB that a process has held since its start.
func peak(process *launch.Process) (float64, error) { return statusMiB(process.Pid, "VmHWM:") }

// childrenOwn returns the MiB that the children of a process hold now, without the pages of their binaries.
func childrenOwn(process *launch.Process) (mib float64, err error) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", process.Pid)) // the pattern is well-formed
	if len(lists) == 0 {
		return 0, fmt.Errorf("process %d has no list of children: it has ended, or this kernel keeps none", process.Pid)
	}
	for _, list := range lists {
		children, err := os.ReadFile(list)
		if err != nil {
			return 0, err
		}
		for child := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(child) // the kernel lists only numbers
			own, err := statusMiB(pid, "RssAnon:")
			if err != nil {
				return 0, err
			}
			mib += own
		}
	}
	return mib, nil
}

func statusMiB(pid int, field string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	kib, err := numberAfter(string(status), field)
	return kib / 1024, err
}

// busy returns how long the threads of processes have run. The counters in /proc/PID/stat would be too coarse.
func busy(processes ...*launch.Process) (total time.Duration, err error) {
	for _, process := range processes {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", process.Pid)) // the pattern is well-formed
		if len(threads) == 0 {
			return 0, fmt.Errorf("process %d has no schedstat: it has ended, or this is not Linux", process.Pid)
		}
		for _, thread := range threads {
			var nanoseconds int64
			text, err := os.ReadFile(thread)
			if err == nil {
				_, err = fmt.Sscan(string(text), &nanoseconds)
			}
			if err != nil {
				return 0, err
			}
			total += time.Duration(nanoseconds)
		}
	}
	return total, nil
}

// metric asks a worker that was started withMetrics.
func (e *entrant) metric(ctx context.Context, name string) (float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.metrics+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	page, err := fetch(request)
	if err != nil {
		return 0, err
	}
	return numberAfter(page, name+" ")
}

// commits counts each Earshot's commits during work, with those that it puts off for a moment.
func (l *lab) commits(ctx context.Context, work func() error) (map[string]float64, error) {
	made := map[string]float64{}
	count := func(sign float64) error {
		time.Sleep(settle)
		for _, e := range l.entrants {
			if e.metrics != "" {
				total, err := e.metric(ctx, "earshot_store_commits_total")
				if err != nil {
					return err
				}
				made[e.name] += sign * total
			}
		}
		return nil
	}
	if err := count(-1); err != nil {
		return nil, err
	}
	if err := work(); err != nil {
		return nil, err
	}
	return made, count(1)
}

// ticks returns how long the machine's cores have had work, and for how much of that a hypervisor kept them waiting.
func ticks() (wanted, stolen float64, err error) {
	var user, nice, system, idle, waiting, irq, softIRQ float64
	text, err := os.ReadFile("/proc/stat")
	if err == nil {
		_, err = fmt.Sscan(string(text), new(string), &user, &nice, &system, &idle, &waiting, &irq, &softIRQ, &stolen)
	}
	return user + nice + system + irq + softIRQ + stolen, stolen, err
}

func numberAfter(text, lineStart string) (number float64, err error) {
	_, rest, _ := strings.Cut(text, "\n"+lineStart)
	if _, err := fmt.Sscan(rest, &number); err != nil {
		return 0, fmt.Errorf("read %s: %w", lineStart, err)
	}
	return number, nil
}
