// Package mcpstdio serves an MCP server over a pair of streams, one message a line.
//
// This package is for users of the library.
package mcpstdio

import (
	"context"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/sdk"
)

// Serve returns nil once in is at EOF and its requests are answered, or once ctx has ended and the
// requests in progress are cancelled. A line that is malformed or over 1 MiB gets a JSON-RPC error,
// and serving goes on. EOF ends every open events/stream.
//
// Serve closes neither stream, so a read or write that blocks when ctx ends is left behind.
func Serve(ctx context.Context, server *mcp.Server, in io.Reader, out io.Writer) error {
	session, err := sdk.ConnectLines(ctx, server, in, out)
	if err == nil {
		err = session.Wait()
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("serve MCP over stdio: %w", err)
	}
	return nil
}
