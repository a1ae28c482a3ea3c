//go:build unix

package acp

import (
	"slices"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/runner"
)

const (
	maxIdle   = 4 // an agent takes some hundreds of megabytes
	idleLimit = 30 * time.Minute
)

var errClosed = &runner.Failure{Detail: "the runner is shutting down"}

// pool knows every process, and keeps those that wait for their conversation's next turn.
type pool struct {
	clock clock.Clock

	mu     sync.Mutex
	all    []*child
	idle   []*idler // the longest idle first
	closed bool
}

type idler struct {
	*child
	conversation message.ID
	stopTimer    func() bool
}

// add starts a process under the lock, so that close misses none.
func (p *pool) add(start func() (*child, error)) (*child, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errClosed
	}
	c, err := start()
	if err == nil {
		p.all = append(slices.DeleteFunc(p.all, (*child).isGone), c)
	}
	return c, err
}

// take returns the conversation's process if that is alive and holds the session. Any other is ended.
func (p *pool) take(conversation message.ID, handle string) *child {
	c := p.remove(func(i *idler) bool { return i.conversation == conversation })
	if c != nil && (string(c.session) != handle || !c.alive()) {
		c.end()
		return nil
	}
	return c
}

// rest keeps a process for the conversation's next turn.
func (p *pool) rest(conversation message.ID, c *child) {
	if !c.alive() {
		c.end()
		return
	}
	rested := &idler{child: c, conversation: conversation}
	p.mu.Lock()
	if !p.closed {
		rested.stopTimer = p.clock.AfterFunc(idleLimit, func() { p.retire(func(i *idler) bool { return i == rested }) })
		p.idle = append(p.idle, rested)
	}
	p.mu.Unlock()
	p.retire(func(*idler) bool { return len(p.idle) > maxIdle })
}

func (p *pool) retire(match func(*idler) bool) {
	if c := p.remove(match); c != nil {
		c.end()
	}
}

// remove takes out the longest idle process that matches. It calls match under the lock.
func (p *pool) remove(match func(*idler) bool) *child {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.IndexFunc(p.idle, match)
	if at < 0 {
		return nil
	}
	found := p.idle[at]
	found.stopTimer()
	p.idle = slices.Delete(p.idle, at, at+1)
	return found.child
}

func (p *pool) close() {
	p.mu.Lock()
	for _, i := range p.idle {
		i.stopTimer()
	}
	p.idle, p.closed = nil, true
	all := p.all
	p.mu.Unlock()

	var ending sync.WaitGroup
	for _, c := range all {
		ending.Go(c.end)
	}
	ending.Wait()
}
