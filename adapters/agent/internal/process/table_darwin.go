package process

import "golang.org/x/sys/unix"

const zombie = 5 // SZOMB in sys/proc.h

func processTable() ([]row, error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	var table []row
	for _, p := range all {
		if p.Proc.P_stat != zombie {
			table = append(table, row{pid: int(p.Proc.P_pid), parent: int(p.Eproc.Ppid), group: int(p.Eproc.Pgid)})
		}
	}
	return table, err
}
