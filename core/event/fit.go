package event

import (
	"context"
	"slices"
)

// followBytes bounds the event data in a page of Follow, because a stalled reader keeps its page.
const followBytes = 32 << 10

// readFitting is Read for a page of at most followBytes, or of one entry. A store counts entries, not
// bytes, so it is asked for as many as would fit if they were as large as those of the last read.
func (l *Log) readFitting(ctx context.Context, after Point) (Page, error) {
	limit := followBytes / max(l.entryBytes.Load(), 1)
	page, err := l.read(ctx, after, int(min(max(limit, 1), pageSize)))
	if len(page.Entries) == 0 {
		return page, err
	}
	n, size := fit(page.Entries)
	l.entryBytes.Store(int64(size / n))
	if n < len(page.Entries) {
		page.Entries = slices.Clone(page.Entries[:n]) // a mere slice would keep the rest in memory
	}
	return page, err
}

// fit returns how many of the first entries make a page of Follow, and the size of their data.
func fit(entries []Entry) (n, size int) {
	for _, e := range entries {
		if n == pageSize || n > 0 && size+len(e.Data) > followBytes {
			break
		}
		n++
		size += len(e.Data)
	}
	return n, size
}
