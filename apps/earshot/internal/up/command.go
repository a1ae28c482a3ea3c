//go:build unix

// Package up runs the worker, the server and the runner as child processes of this binary.
package up

// Command is "earshot up".
type Command struct {
	Host string `help:"Address on which the MCP server listens." default:"127.0.0.1"`
	Port uint16 `help:"Port on which the MCP server listens; 0 picks a free one." default:"3000"`
}
