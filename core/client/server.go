package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/earshot-mcp/earshot/core/protocol"
)

const maxCatalogPages = 1000

// ErrBadAnswer says that the server's answer does not follow the protocol.
var ErrBadAnswer = errors.New("the server's answer is malformed")

// Server makes calls to an MCP server. It is safe for concurrent use.
type Server interface {
	// Call sends one request and returns its result as it came. name is the event's, or empty. A
	// JSON-RPC error is a *ServerError; after any other error the outcome is unknown.
	Call(ctx context.Context, method, name string, params json.RawMessage) (json.RawMessage, error)
}

// ServerError is an error that the server sent. errors.Is matches it to a [protocol.Kind] under the
// codes of either dialect.
type ServerError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *ServerError) Error() string {
	return fmt.Sprintf("the server answered %d: %q", e.Code, e.Message)
}

// Is reports whether target is the kind of the code.
func (e *ServerError) Is(target error) bool {
	kind := protocol.KindOf(e.Code)
	return kind != "" && target == error(kind)
}

// Details returns the well-known members of Data. Those of another shape are left empty.
func (e *ServerError) Details() (data protocol.ErrorData) {
	_ = json.Unmarshal(e.Data, &data) // data is the server's to shape
	return data
}

// refused reports whether the server has said no, so that the request had no effect.
func refused(err error) bool {
	return errors.As(err, new(*ServerError)) && !errors.Is(err, protocol.Unavailable)
}

func call[R, P any](ctx context.Context, server Server, method, name string, params P) (result R, err error) {
	raw, err := protocol.Encode(params)
	if err == nil {
		raw, err = server.Call(ctx, method, name, raw)
	}
	if err != nil {
		return result, fmt.Errorf("%s: %w", method, err)
	}
	if err := json.Unmarshal(raw, &result); err != nil {
		return result, fmt.Errorf("%s: %w: %w", method, ErrBadAnswer, err)
	}
	return result, nil
}

// List returns the server's whole catalog.
func List(ctx context.Context, server Server) (catalog []protocol.Definition, err error) {
	var params struct {
		Cursor string `json:"cursor,omitempty"`
	}
	for seen := map[string]bool{}; len(seen) < maxCatalogPages; seen[params.Cursor] = true {
		page, err := call[struct {
			Events     []protocol.Definition `json:"events"`
			NextCursor string                `json:"nextCursor"`
		}](ctx, server, "events/list", "", params)
		if err != nil {
			return nil, err
		}
		if catalog = append(catalog, page.Events...); page.NextCursor == "" {
			return catalog, nil
		}
		if params.Cursor = page.NextCursor; seen[params.Cursor] {
			return nil, fmt.Errorf("events/list: %w: it repeats a nextCursor", ErrBadAnswer)
		}
	}
	return nil, fmt.Errorf("events/list: %w: it has more than %d pages", ErrBadAnswer, maxCatalogPages)
}
