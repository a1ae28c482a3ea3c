package discord

import "sync"

const memoSize = 1 << 15

// memo is a map of bounded size for facts that can be learned again. The zero value is empty.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]V
}

// get returns the zero value for an unknown key.
func (m *memo[K, V]) get(key K) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.entries[key]
}

// put forgets an arbitrary entry if there is no room.
func (m *memo[K, V]) put(key K, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil {
		m.entries = map[K]V{}
	}
	if _, known := m.entries[key]; !known && len(m.entries) >= memoSize {
		for victim := range m.entries {
			delete(m.entries, victim)
			break
		}
	}
	m.entries[key] = value
}
