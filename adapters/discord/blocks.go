package discord

import (
	"sync"
	"time"
)

const (
	// freeBlocks in a row cause no pause, so that a passing one costs only its caller's retry.
	freeBlocks   = 2
	firstPause   = 250 * time.Millisecond
	longestPause = 8 * time.Second
)

// blocks pauses all requests while they keep being turned away before Discord's API. Such a block is on
// the whole address, and asking on would turn it into a ban. The zero value has seen none.
type blocks struct {
	mu     sync.Mutex
	inARow int
	last   time.Time // when the latest was counted
}

// note counts a block. Requests that were under way together count as one.
func (b *blocks) note(asked time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !asked.Before(b.last) {
		b.inARow++
		b.last = time.Now()
	}
}

// clear says that a request got through.
func (b *blocks) clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.inARow = 0
}

// wait returns what is left of the pause.
func (b *blocks) wait() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.inARow <= freeBlocks {
		return 0
	}
	pause := min(firstPause<<min(b.inARow-freeBlocks-1, 16), longestPause)
	return max(pause-time.Since(b.last), 0)
}
