module github.com/earshot-mcp/earshot/apps/worker

go 1.26.0

require github.com/earshot-mcp/earshot/core v0.0.0-00010101000000-000000000000

replace github.com/earshot-mcp/earshot/core => ../../core

require github.com/earshot-mcp/earshot/contracts v0.0.0-00010101000000-000000000000

replace github.com/earshot-mcp/earshot/contracts => ../../contracts

require github.com/earshot-mcp/earshot/adapters/sqlite v0.0.0-00010101000000-000000000000

replace github.com/earshot-mcp/earshot/adapters/sqlite => ../../adapters/sqlite

require github.com/earshot-mcp/earshot/adapters/discord v0.0.0-00010101000000-000000000000

replace github.com/earshot-mcp/earshot/adapters/discord => ../../adapters/discord

require github.com/earshot-mcp/earshot/adapters/webhook v0.0.0-00010101000000-000000000000

replace github.com/earshot-mcp/earshot/adapters/webhook => ../../adapters/webhook

require github.com/earshot-mcp/earshot/adapters/socket v0.0.0-00010101000000-000000000000

replace github.com/earshot-mcp/earshot/adapters/socket => ../../adapters/socket
