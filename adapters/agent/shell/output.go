//go:build unix

package shell

import (
	"fmt"
	"strings"
	"sync"
)

// output keeps the beginning of what a command prints.
type output struct {
	limit    int
	full     chan struct{} // closed at the first byte over the limit
	overflow error         // says so

	mu    sync.Mutex
	bytes []byte
	taken bool
}

func newOutput(limit int) *output {
	return &output{limit: limit, full: make(chan struct{}), overflow: fmt.Errorf("its output is over %d KiB", limit>>10)}
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.taken {
		return len(p), nil // an error would end a server in the background at its next line of log
	}
	n := min(len(p), o.limit-len(o.bytes))
	o.bytes = append(o.bytes, p[:n]...)
	if n == len(p) {
		return n, nil
	}
	if !o.overflowed() {
		close(o.full)
	}
	return n, o.overflow
}

func (o *output) overflowed() bool {
	select {
	case <-o.full:
		return true
	default:
		return false
	}
}

// take returns the text. What is written later is dropped.
func (o *output) take() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	text := string(o.bytes)
	o.bytes, o.taken = nil, true
	return strings.TrimRight(strings.ToValidUTF8(text, "\uFFFD"), "\r\n")
}
