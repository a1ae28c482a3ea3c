package discord

import (
	"container/list"
	"context"
	"sync"
)

const (
	// standardBacklog holds about 20,000 ordinary messages.
	standardBacklog = 32 << 20
	// frameOverhead is about what a decoded frame takes beside its text.
	frameOverhead = 512
)

// backlog holds the frames that were read and not yet handled, in order. When it is full the reader waits.
type backlog struct {
	mu      sync.Mutex
	changed sync.Cond
	frames  list.List
	room    int   // in bytes; the last frame may overdraw it
	err     error // why no frame follows these
}

func newBacklog(size int) *backlog {
	b := &backlog{room: size}
	b.changed.L = &b.mu
	return b
}

// fill adds what read returns, until it fails or ctx ends.
func (b *backlog) fill(ctx context.Context, read func() (frame, error)) {
	defer context.AfterFunc(ctx, func() { b.end(ctx.Err()) })()
	for {
		f, err := read()
		if err != nil {
			b.end(err)
			return
		}
		if !b.put(f) {
			return
		}
	}
}

// put adds a frame and waits until there is room for another. It reports whether one may follow.
func (b *backlog) put(f frame) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.frames.PushBack(f)
	b.room -= f.size + frameOverhead
	b.changed.Broadcast()
	for b.room <= 0 && b.err == nil {
		b.changed.Wait()
	}
	return b.err == nil
}

func (b *backlog) end(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err == nil {
		b.err = err
	}
	b.changed.Broadcast()
}

// take waits for a frame. It tells of the link's end only after the last one, since a session that cannot be
// resumed would not send them again.
func (b *backlog) take() (frame, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.frames.Len() == 0 {
		if b.err != nil {
			return frame{}, b.err
		}
		b.changed.Wait()
	}
	f, _ := b.frames.Remove(b.frames.Front()).(frame)
	b.room += f.size + frameOverhead
	b.changed.Broadcast()
	return f, nil
}
