package event

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/internal/wake"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// pageSize bounds how many entries one read holds in memory.
const pageSize = 128

// Config is what a Log needs.
type Config struct {
	Store  Store
	Clock  clock.Clock // nil is the system's
	Random io.Reader   // nil is crypto/rand.Reader; another must be safe for concurrent use and never fail
	// Capacity is the most events that the log holds. Zero means no limit.
	Capacity int
}

// Log is an append-only log of events. It is safe for concurrent use.
type Log struct {
	config Config
	id     int64
	grown  wake.Signal
	tail   tail

	entryBytes atomic.Int64 // the mean size of the data in the last page that Follow read

	turn    chan struct{} // held by the appender that is committing
	mu      sync.Mutex
	waiting []*batch
}

// Open returns the log that the store keeps.
func Open(ctx context.Context, config Config) (*Log, error) {
	if err := (need.Fields{"Store": config.Store != nil}).Check("event.Config"); err != nil {
		return nil, err
	}
	config.Clock, config.Random = need.Clock(config.Clock), need.Random(config.Random)
	bounds, err := config.Store.Bounds(ctx)
	if err != nil {
		return nil, fmt.Errorf("open the log: %w", err)
	}
	return &Log{config: config, id: bounds.LogID, turn: make(chan struct{}, 1)}, nil
}

// Bounds describes the log.
func (l *Log) Bounds(ctx context.Context) (Bounds, error) { return l.config.Store.Bounds(ctx) }

// Find returns the event with the id, or ErrNotFound.
func (l *Log) Find(ctx context.Context, id string) (Entry, error) {
	return l.config.Store.Find(ctx, id)
}

// Page is a run of entries.
type Page struct {
	// Overtaken says that cleanup has removed entries that the reader had not seen. Entries then
	// follow Floor.
	Overtaken bool
	Floor     Point
	Entries   []Entry
	// Last says that nothing follows Entries until a channel from Grown, taken before, is closed.
	Last bool
}

// Read returns the entries that follow a point; none if the reader has seen everything.
func (l *Log) Read(ctx context.Context, after Point) (Page, error) {
	return l.read(ctx, after, pageSize)
}

func (l *Log) read(ctx context.Context, after Point, limit int) (Page, error) {
	floor, entries, err := l.config.Store.Read(ctx, after.Position, limit)
	if err != nil {
		return Page{}, fmt.Errorf("read the log: %w", err)
	}
	return Page{Overtaken: floor.Position > after.Position, Floor: floor, Entries: entries}, nil
}

// Grown returns a channel that the next append closes. Take it before Read, and wait on it when
// Read has nothing.
func (l *Log) Grown() <-chan struct{} { return l.grown.Next() }

// Wake tells readers that another process may have appended to the same store.
func (l *Log) Wake() {
	l.tail.forget()
	l.grown.Fire()
}

// Envelope returns an event as subscribers receive it.
func (l *Log) Envelope(e Entry) protocol.Envelope {
	return protocol.Envelope{
		EventID:   e.ID,
		Name:      e.Name,
		Timestamp: protocol.Time{Time: e.Time},
		Data:      e.Data,
		Cursor:    l.Cursor(e.Point).String(),
	}
}
