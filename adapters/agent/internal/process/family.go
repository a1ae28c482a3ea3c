//go:build unix

package process

import (
	"maps"
	"syscall"
)

// row is a process in the system's table.
type row struct{ pid, parent, group int }

// family follows the descendants of root by their process groups. The script begins a session, and no process can
// join a group of another session, so each group that holds a descendant holds nothing else.
type family struct {
	root   int
	groups map[int]bool
}

// signal goes to whole groups, since a process cannot escape such a signal by forking.
func (f *family) signal(signals ...syscall.Signal) {
	f.look()
	for _, signal := range signals {
		for group := range f.groups {
			_ = syscall.Kill(-group, signal) // it may have just ended
		}
	}
}

func (f *family) look() {
	if table, err := processTable(); err == nil {
		f.update(table)
	} else {
		maps.DeleteFunc(f.groups, func(group int, _ bool) bool { return syscall.Kill(-group, 0) != nil })
	}
}

// update finds the groups that hold a descendant of root, or of a member of a group that is already known.
// It forgets a group that is empty, since its number may be given out again.
func (f *family) update(table []row) {
	children := map[int][]row{}
	var found []row
	for _, r := range table {
		if r.parent == f.root || f.groups[r.group] {
			found = append(found, r)
		} else {
			children[r.parent] = append(children[r.parent], r)
		}
	}
	f.groups = map[int]bool{}
	for i := 0; i < len(found); i++ {
		r := found[i]
		found = append(found, children[r.pid]...)
		delete(children, r.pid)
		// A dying process can show the group 0 or -1, which kill would take for the keeper's own or for init.
		if r.group > 1 {
			f.groups[r.group] = true
		}
	}
}
