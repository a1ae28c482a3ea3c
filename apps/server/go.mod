module github.com/earshot-mcp/earshot/apps/server

go 1.26.0

require github.com/earshot-mcp/earshot/core v0.0.0-00010101000000-000000000000

replace github.com/earshot-mcp/earshot/core => ../../core

require github.com/earshot-mcp/earshot/contracts v0.0.0-00010101000000-000000000000

replace github.com/earshot-mcp/earshot/contracts => ../../contracts

require github.com/earshot-mcp/earshot/adapters/mcp v0.0.0-00010101000000-000000000000

replace github.com/earshot-mcp/earshot/adapters/mcp => ../../adapters/mcp

require github.com/earshot-mcp/earshot/adapters/socket v0.0.0-00010101000000-000000000000

replace github.com/earshot-mcp/earshot/adapters/socket => ../../adapters/socket
