// Package mcpschema checks arguments and payloads against the JSON Schemas of a server's catalog.
//
// It knows draft 2020-12 and draft-07. A missing schema admits everything. A $ref must be a JSON
// pointer within its schema, so nothing is ever fetched. Errors name the rule, never the value.
//
// This package is for users of the library.
package mcpschema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/earshot-mcp/earshot/core/protocol"
)

// The reasons for which a value does not pass.
var (
	ErrMismatch  = errors.New("the value does not fit the server's schema")
	ErrBadSchema = errors.New("the server's schema cannot be used")
)

// Arguments is a client.Validator for the arguments of a subscription.
func Arguments(definition protocol.Definition, arguments json.RawMessage) error {
	return validate(definition.InputSchema, arguments)
}

// Payload is a client.Validator for the data of an event.
func Payload(definition protocol.Definition, data json.RawMessage) error {
	return validate(definition.PayloadSchema, data)
}

func validate(schema, value json.RawMessage) error {
	if schema = bytes.TrimSpace(schema); len(schema) == 0 || string(schema) == "null" {
		return nil
	}
	compiled, err := schemas.get(schema)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBadSchema, err)
	}
	var document any
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	if !json.Valid(value) || decoder.Decode(&document) != nil {
		return fmt.Errorf("%w: it is not JSON", ErrMismatch)
	}
	// The library rounds the schema's numbers to float64. A large integer must be rounded too to meet
	// its const or maximum, and must stay exact to differ from its neighbour, so either reading passes.
	if compiled.Validate(withNumbers(document, rounded)) == nil {
		return nil
	}
	if err := compiled.Validate(withNumbers(document, exact)); err != nil {
		return fmt.Errorf("%w: %s", ErrMismatch, brokenRule(err))
	}
	return nil
}

// withNumbers copies a document without json.Number, which the library takes for a string.
func withNumbers(document any, read func(json.Number) any) any {
	switch value := document.(type) {
	case json.Number:
		return read(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = withNumbers(item, read)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(value))
		for name, member := range value {
			members[name] = withNumbers(member, read)
		}
		return members
	}
	return document
}

func rounded(number json.Number) any {
	value, _ := number.Float64() // infinite if it is out of range
	return max(-math.MaxFloat64, min(value, math.MaxFloat64))
}

func exact(number json.Number) any {
	if value, err := number.Int64(); err == nil {
		return value
	}
	if value, err := strconv.ParseUint(number.String(), 10, 64); err == nil {
		return value
	}
	return rounded(number)
}

// brokenRule keeps of the library's error only what comes from the schema: the keyword and its place.
func brokenRule(err error) string {
	place := "root"
	for inner := errors.Unwrap(err); inner != nil; err, inner = inner, errors.Unwrap(inner) {
		place = strings.TrimPrefix(strings.TrimSuffix(err.Error(), ": "+inner.Error()), "validating ")
	}
	rule, _, _ := strings.Cut(err.Error(), ":")
	switch {
	case rule == "required":
		rule = err.Error()
	case strings.HasPrefix(rule, "unexpected additional properties"):
		rule = "additionalProperties"
	}
	return fmt.Sprintf("%s (at %q)", rule, place)
}
