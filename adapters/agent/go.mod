module github.com/earshot-mcp/earshot/adapters/agent

go 1.26.0

require (
	github.com/earshot-mcp/earshot/core v0.0.0-00010101000000-000000000000
	golang.org/x/sys v0.51.0
)

require github.com/coder/acp-go-sdk v0.20.0

replace github.com/earshot-mcp/earshot/core => ../../core
