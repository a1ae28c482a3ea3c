package mcpschema

import (
	"encoding/json"
	"errors"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	maxSchema = 256 << 10 // bytes
	maxCached = 1 << 20   // bytes, of all schemas together
)

var schemas cache

// cache holds compiled schemas by their text. When it is full it starts afresh, since the few that
// are in use come back at once.
type cache struct {
	mu      sync.Mutex
	entries map[string]func() (*jsonschema.Resolved, error)
	size    int
}

func (c *cache) get(schema json.RawMessage) (*jsonschema.Resolved, error) {
	if len(schema) > maxSchema {
		return nil, errors.New("it is larger than 256 KiB")
	}
	c.mu.Lock()
	entry, ok := c.entries[string(schema)]
	if !ok {
		text := string(schema)
		cost := max(len(text), 1<<10) // a compiled schema is never tiny
		if c.size += cost; c.entries == nil || c.size > maxCached {
			c.entries, c.size = map[string]func() (*jsonschema.Resolved, error){}, cost
		}
		entry = sync.OnceValues(func() (*jsonschema.Resolved, error) { return compile(text) })
		c.entries[text] = entry
	}
	c.mu.Unlock()
	return entry()
}

func compile(text string) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(text), &schema); err != nil {
		return nil, err
	}
	if err := checkReferences(&schema); err != nil {
		return nil, err
	}
	compiled, err := schema.Resolve(nil)
	if err != nil {
		return nil, err
	}
	// The library looks at $schema only when it validates.
	draft, err := (&jsonschema.Schema{Schema: schema.Schema}).Resolve(nil)
	if err == nil {
		err = draft.Validate(nil)
	}
	return compiled, err
}
