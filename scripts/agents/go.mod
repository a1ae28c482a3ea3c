module github.com/earshot-mcp/earshot/scripts/agents

go 1.26.0

ignore ./node_modules

require (
	github.com/earshot-mcp/earshot/adapters/discord v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/apps/demo v0.0.0-00010101000000-000000000000
)

require github.com/gorilla/websocket v1.5.3 // indirect

replace (
	github.com/earshot-mcp/earshot/adapters/discord => ../../adapters/discord
	github.com/earshot-mcp/earshot/adapters/mcp => ../../adapters/mcp
	github.com/earshot-mcp/earshot/adapters/webhook => ../../adapters/webhook
	github.com/earshot-mcp/earshot/apps/demo => ../../apps/demo
	github.com/earshot-mcp/earshot/contracts => ../../contracts
	github.com/earshot-mcp/earshot/core => ../../core
)
