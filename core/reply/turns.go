package reply

import (
	"context"
	"slices"
	"sync"
)

// turns lets jobs with the same key run one at a time, in the order in which they joined. The zero value is ready.
type turns[K comparable] struct {
	mu     sync.Mutex
	queues map[K][]*turn[K]
}

type turn[K comparable] struct {
	of    *turns[K]
	key   K
	first chan struct{} // closed once it heads its queue
}

// join does not block. The turn must be left, whether or not it has come.
func (ts *turns[K]) join(key K) *turn[K] {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.queues == nil {
		ts.queues = map[K][]*turn[K]{}
	}
	t := &turn[K]{of: ts, key: key, first: make(chan struct{})}
	if ts.queues[key] = append(ts.queues[key], t); len(ts.queues[key]) == 1 {
		close(t.first)
	}
	return t
}

// wait returns when the turn has come, or with the error of ctx.
func (t *turn[K]) wait(ctx context.Context) error {
	select {
	case <-t.first:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (t *turn[K]) leave() {
	ts := t.of
	ts.mu.Lock()
	defer ts.mu.Unlock()
	at := slices.Index(ts.queues[t.key], t)
	queue := slices.Delete(ts.queues[t.key], at, at+1)
	if ts.queues[t.key] = queue; len(queue) == 0 {
		delete(ts.queues, t.key)
	} else if at == 0 {
		close(queue[0].first)
	}
}
