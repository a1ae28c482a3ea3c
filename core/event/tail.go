package event

import (
	"bytes"
	"context"
	"slices"
	"sync"
)

// Follow is Read for a reader that waits on [Log.Grown]. One that keeps up gets the latest commit from
// memory, in a page that is marked as Last and has no Floor. It must not change the entries.
// A page holds one entry or at most 32 KiB of data, so a reader that stalls keeps little in memory.
func (l *Log) Follow(ctx context.Context, after Point) (Page, error) {
	if entries := l.tail.after(after); len(entries) > 0 && ctx.Err() == nil {
		return Page{Entries: entries, Last: true}, nil
	}
	return l.readFitting(ctx, after)
}

// tail is this process's latest commit, for as long as that is the end of the log.
type tail struct {
	mu      sync.Mutex
	era     int // counts the calls of forget
	base    Point
	entries []Entry
}

func (t *tail) after(p Point) []Entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p != t.base {
		return nil
	}
	return t.entries
}

// expect is called before a commit, and returns what is to be called with its entries. Those are
// not the end if another process was heard of in between.
func (t *tail) expect() (committed func(base Point, entries []Entry)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	era := t.era
	return func(base Point, entries []Entry) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.base, t.entries = base, nil
		if n, _ := fit(entries); era != t.era || n < len(entries) {
			return
		}
		t.entries = slices.Clone(entries)
		for i, e := range entries {
			t.entries[i].Data = bytes.Clone(e.Data) // the appender may use its buffer again
		}
	}
}

func (t *tail) forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.era++
	t.entries = nil
}
