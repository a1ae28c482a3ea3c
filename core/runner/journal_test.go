package runner_test

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/runner"
)

// memory is a Journal. All that it stores passes through JSON, as in a real one.
type memory struct {
	mu    sync.Mutex
	grown chan struct{}
	contents
}

type contents struct {
	rows          []row
	conversations map[message.ID]runner.Conversation
}

type row struct {
	runner.Item
	closed bool
}

func newMemory() *memory {
	return &memory{grown: make(chan struct{}, 1), contents: contents{conversations: map[message.ID]runner.Conversation{}}}
}

func (m *memory) add(name, eventID string, data []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rows = append(m.rows, row{Item: runner.Item{Position: int64(len(m.rows) + 1), Name: name, EventID: eventID, Data: data}})
	select {
	case m.grown <- struct{}{}:
	default:
	}
}

func (m *memory) Grown() <-chan struct{} { return m.grown }

func (m *memory) Pending(after int64, limit int) (items []runner.Item, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.rows[after:] {
		if !r.closed && len(items) < limit {
			items = append(items, r.Item)
		}
	}
	return items, nil
}

func (m *memory) Item(position int64) (runner.Item, bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.rows[position-1].Item, true, nil
}

func (m *memory) Conversation(channel message.ID) (runner.Conversation, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return stored(m.conversations[channel]), nil
}

func (m *memory) Commit(change runner.Change) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, mark := range change.Marks {
		r := &m.rows[mark.Position-1]
		r.Work, r.closed = stored(mark.Work), mark.Closed
	}
	if change.Conversation != nil {
		m.conversations[change.Channel] = stored(*change.Conversation)
	}
	return nil
}

func (m *memory) backup() contents {
	m.mu.Lock()
	defer m.mu.Unlock()
	return contents{slices.Clone(m.rows), maps.Clone(m.conversations)}
}

func (m *memory) restore(backup contents) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.contents = contents{slices.Clone(backup.rows), maps.Clone(backup.conversations)}
}

func stored[T any](value T) (read T) {
	if err := json.Unmarshal(encode(value), &read); err != nil {
		panic(err)
	}
	return read
}

func encode[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
