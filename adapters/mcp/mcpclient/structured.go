package mcpclient

import (
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/core/client"
)

// Structured reads the structured content of a tool's result into a T. If there is none, or it has
// another shape, the error is [client.ErrBadAnswer]. Look at IsError first: a refusal has its own shape.
func Structured[T any](result *mcp.CallToolResult) (value T, err error) {
	text, err := json.Marshal(result.StructuredContent)
	if err != nil {
		return value, fmt.Errorf("%w: %w", client.ErrBadAnswer, err)
	}
	return decodeStructured[T](text)
}

func decodeStructured[T any](text []byte) (value T, err error) {
	if len(text) == 0 || string(text) == "null" {
		return value, fmt.Errorf("%w: the tool's result has no structured content", client.ErrBadAnswer)
	}
	if err := json.Unmarshal(text, &value); err != nil {
		return value, fmt.Errorf("%w: %w", client.ErrBadAnswer, err)
	}
	return value, nil
}
