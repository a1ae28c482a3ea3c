package event

import (
	"encoding/json"
	"slices"

	"github.com/earshot-mcp/earshot/core/protocol"
)

// Type is one kind of event that can be subscribed to.
type Type struct {
	protocol.Definition

	// Authorize decides whether the principal may have these events with these arguments, a JSON
	// object. It returns the arguments with any defaults filled in, or a *protocol.Error. It is asked
	// again, with its own result, whenever a sender starts; a refusal then terminates the
	// subscription. It must not block. Nil allows every principal, and mcpevents then checks the
	// arguments against the InputSchema.
	Authorize func(principal string, arguments json.RawMessage) (json.RawMessage, error)

	// Match decides, at each read, whether an event of this type is for a reader with these
	// arguments. Nil matches all.
	Match func(arguments json.RawMessage, e Event) bool
}

// Catalog is the event types of a server, in the order in which it lists them.
type Catalog []Type

// Selection is the entries that one reader may have.
type Selection struct {
	Name      string
	Arguments json.RawMessage // in one spelling, so that equal arguments are equal bytes
	match     func(json.RawMessage, Event) bool
}

// Select authorizes a reader. Missing arguments count as {}.
func (c Catalog) Select(principal, name string, arguments json.RawMessage) (Selection, error) {
	if name == "" {
		return Selection{}, protocol.InvalidParams.Errorf("name is required")
	}
	i := slices.IndexFunc(c, func(t Type) bool { return t.Name == name })
	if i < 0 {
		return Selection{}, protocol.UnknownEvent()
	}
	arguments, err := protocol.Canonical(arguments)
	if authorize := c[i].Authorize; err == nil && authorize != nil {
		if arguments, err = authorize(principal, arguments); err == nil {
			arguments, err = protocol.Canonical(arguments)
		}
	}
	return Selection{Name: name, Arguments: arguments, match: c[i].Match}, err
}

// Includes reports whether the entry is an event for this reader, or a gap in its event type.
func (s Selection) Includes(e Entry) bool {
	return e.Name == s.Name && (e.IsGap() || s.match == nil || s.match(s.Arguments, e.Event))
}
