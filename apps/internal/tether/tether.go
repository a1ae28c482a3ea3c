// Package tether ties a child process to the "earshot up" that started it. The child inherits a connection to its
// parent. It reports over that, and stops when the other end closes, which the system sees to however the parent dies.
// In a program that was started in any other way, the child's functions do nothing.
package tether

import (
	"encoding/json"
	"net"
	"os"
)

// Report is what a child tells its parent.
type Report struct {
	Ready   bool   `json:"ready,omitempty"`
	Secret  string `json:"secret,omitempty"`  // the bearer secret that a ready server accepts
	Lasting string `json:"lasting,omitempty"` // the cause of a failure that a restart cannot mend
}

// Attach sets these.
var (
	parent    *os.File
	listeners []*os.File
)

// Attached reports whether "earshot up" started this process.
func Attached() bool { return parent != nil }

// Tell sends a report.
func Tell(report Report) {
	if Attached() {
		_ = json.NewEncoder(parent).Encode(report) // it fails only if the parent has gone
	}
}

// Listeners takes over the sockets that the parent listens on for this process. Call it once.
func Listeners() (all []net.Listener, err error) {
	for _, file := range listeners {
		listener, err := net.FileListener(file)
		if err != nil {
			return nil, err
		}
		_ = file.Close() // the listener has its own copy
		all = append(all, listener)
	}
	return all, nil
}
