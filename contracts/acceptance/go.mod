module github.com/earshot-mcp/earshot/contracts/acceptance

go 1.26.0

replace github.com/earshot-mcp/earshot/core => ../../core

replace github.com/earshot-mcp/earshot/contracts => ../

require github.com/earshot-mcp/earshot/adapters/discord v0.0.0-00010101000000-000000000000

replace github.com/earshot-mcp/earshot/adapters/discord => ../../adapters/discord

require (
	github.com/earshot-mcp/earshot/apps/demo v0.0.0-00010101000000-000000000000
	github.com/stretchr/testify v1.12.1
)

require (
	github.com/gorilla/websocket v1.5.3 // indirect
	github.com/standard-webhooks/standard-webhooks/libraries v1.3.0
	go.yaml.in/yaml/v3 v3.0.6 // indirect
	golang.org/x/sys v0.50.0 // indirect
)

replace github.com/earshot-mcp/earshot/adapters/sqlite => ../../adapters/sqlite

replace github.com/earshot-mcp/earshot/apps/demo => ../../apps/demo
