module github.com/earshot-mcp/earshot/apps/demo

go 1.26.0

require (
	github.com/coder/acp-go-sdk v0.20.0
	github.com/earshot-mcp/earshot/adapters/discord v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/core v0.0.0-00010101000000-000000000000
	github.com/stretchr/testify v1.12.1
)

require (
	github.com/gorilla/websocket v1.5.3 // indirect
	go.yaml.in/yaml/v3 v3.0.6 // indirect
)

replace (
	github.com/earshot-mcp/earshot/adapters/discord => ../../adapters/discord
	github.com/earshot-mcp/earshot/contracts => ../../contracts
	github.com/earshot-mcp/earshot/core => ../../core
)
