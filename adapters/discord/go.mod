module github.com/earshot-mcp/earshot/adapters/discord

go 1.26.0

require github.com/earshot-mcp/earshot/core v0.0.0-00010101000000-000000000000

replace github.com/earshot-mcp/earshot/core => ../../core

require github.com/earshot-mcp/earshot/contracts v0.0.0-00010101000000-000000000000

require github.com/gorilla/websocket v1.5.3 // indirect

replace github.com/earshot-mcp/earshot/contracts => ../../contracts
