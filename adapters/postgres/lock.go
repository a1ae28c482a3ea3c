package postgres

import (
	"context"
	"hash/fnv"
	"sync"

	"github.com/jackc/pgx/v5"
)

// lock names what a transaction has to itself, on all workers.
type lock string

const (
	noLock            lock = ""
	logLock           lock = "log"
	subscriptionsLock lock = "subscriptions"
)

// lockOf returns the lock of one row, which need not exist.
func lockOf(kind, key string) lock { return lock(kind + " " + key) }

func (l lock) take(b *pgx.Batch, schema string) {
	switch l {
	case noLock:
	case logLock:
		b.Queue(`SELECT FROM earshot_log FOR UPDATE`)
	default:
		b.Queue(`SELECT pg_advisory_xact_lock($1)`, int64(hash(schema+"\x00"+string(l))))
	}
}

func hash(name string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(name))
	return h.Sum64()
}

// turns lets one transaction of this process at a time ask the server for a lock. If they all queued
// there, they would use up the pool, and those of a frozen worker would each get the lock and idle in turn.
type turns struct {
	mutex  sync.Mutex
	queues map[lock]*queue
}

type queue struct {
	turn   chan struct{}
	length int
}

func (t *turns) await(ctx context.Context, l lock) (leave func(), err error) {
	if l == noLock {
		return func() {}, nil
	}
	q := t.count(l, 1)
	select {
	case q.turn <- struct{}{}:
		return func() {
			<-q.turn
			t.count(l, -1)
		}, nil
	case <-ctx.Done():
		t.count(l, -1)
		return nil, ctx.Err()
	}
}

// count changes the length of a queue, which exists only while somebody is in it.
func (t *turns) count(l lock, change int) *queue {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	q := t.queues[l]
	if q == nil {
		q = &queue{turn: make(chan struct{}, 1)}
		t.queues[l] = q
	}
	if q.length += change; q.length == 0 {
		delete(t.queues, l)
	}
	return q
}
