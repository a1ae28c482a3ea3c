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
	return ServeWith(ctx, server, in, out, Config{})
}

// Config changes what [ServeWith] takes.
type Config struct {
	// Uploads lets a line be 16 MiB, for tools that take files. Only a few such calls are served at once.
	Uploads bool
}

// ServeWith is [Serve] with a Config.
func ServeWith(ctx context.Context, server *mcp.Server, in io.Reader, out io.Writer, config Config) error {
	session, err := sdk.ConnectLines(ctx, server, in, out, sdk.RequestLimit(config.Uploads))
	if err == nil {
		err = session.Wait()
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("serve MCP over stdio: %w", err)
	}
	return nil
}
