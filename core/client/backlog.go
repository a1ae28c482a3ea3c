package client

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
)

const (
	maxBacklog      = 1024
	maxBacklogBytes = 4 << 20
)

var errBehind = errors.New("the events come faster than they are handled")

type notification struct {
	method string
	params json.RawMessage
}

// backlog holds the notifications that the loop has not taken yet. It cannot make the server wait,
// because the answers to the loop's own calls come over the same connection. So when it is full it
// ends the stream, and the server's log keeps the rest until the loop has caught up.
type backlog struct {
	queue chan notification
	bytes atomic.Int64
	end   context.CancelCauseFunc
	full  bool // once, and so for good: a later notification would move the cursor past a dropped one
}

func newBacklog(end context.CancelCauseFunc) *backlog {
	return &backlog{queue: make(chan notification, maxBacklog), end: end}
}

func (b *backlog) add(method string, params json.RawMessage) {
	if b.full = b.full || len(b.queue) == maxBacklog || b.bytes.Load() >= maxBacklogBytes; b.full {
		b.end(errBehind)
		return
	}
	b.bytes.Add(int64(len(params)))
	b.queue <- notification{method, params}
}

// next waits for a notification. Those that came before the stream ended are still handed over.
func (b *backlog) next(stream context.Context) (n notification, ok bool) {
	select {
	case n = <-b.queue:
	case <-stream.Done():
		if len(b.queue) == 0 {
			return n, false
		}
		n = <-b.queue
	}
	b.bytes.Add(-int64(len(n.params)))
	return n, true
}
