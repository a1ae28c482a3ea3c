module github.com/earshot-mcp/earshot/core

go 1.26.0
