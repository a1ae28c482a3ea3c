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
	if result.StructuredContent == nil {
		return value, fmt.Errorf("%w: the tool's result has no structured content", client.ErrBadAnswer)
	}
	text, err := json.Marshal(result.StructuredContent)
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	if err != nil {
		return value, fmt.Errorf("%w: %w", client.ErrBadAnswer, err)
	}
	return value, nil
}
