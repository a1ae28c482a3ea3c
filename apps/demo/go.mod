module github.com/earshot-mcp/earshot/apps/demo

go 1.26.0

require github.com/earshot-mcp/earshot/core v0.0.0-00010101000000-000000000000

replace github.com/earshot-mcp/earshot/core => ../../core

replace github.com/earshot-mcp/earshot/contracts => ../../contracts

require github.com/earshot-mcp/earshot/adapters/discord v0.0.0-00010101000000-000000000000

replace github.com/earshot-mcp/earshot/adapters/discord => ../../adapters/discord

replace github.com/earshot-mcp/earshot/adapters/mcp => ../../adapters/mcp

require github.com/stretchr/testify v1.12.1

require (
	github.com/gorilla/websocket v1.5.3 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/sys v0.41.0 // indirect
)

replace github.com/earshot-mcp/earshot/adapters/webhook => ../../adapters/webhook
