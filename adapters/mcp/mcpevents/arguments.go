package mcpevents

import (
	"encoding/json"
	"errors"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpschema"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// catalog is Events that leave the arguments of some event types to their InputSchema, as
// subscription.Service does.
type catalog interface {
	Unchecked(name string) (protocol.Definition, bool)
}

// checkArguments is for requests that begin or renew reading. events/unsubscribe is not one, so that
// a subscription can be ended after its schema has changed.
func (c Config) checkArguments(name string, arguments json.RawMessage) error {
	types, ok := c.Events.(catalog)
	if !ok {
		return nil
	}
	definition, unchecked := types.Unchecked(name)
	if !unchecked {
		return nil
	}
	arguments, err := protocol.Canonical(arguments)
	if err != nil {
		return err
	}
	switch err := mcpschema.Arguments(definition, arguments); {
	case errors.Is(err, mcpschema.ErrBadSchema): // no fault of the caller's
		c.Logger.Warn("arguments are not checked", "event", name, "error", err)
	case err != nil:
		return protocol.InvalidParams.Errorf("arguments: %v", err)
	}
	return nil
}
