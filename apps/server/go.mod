module github.com/earshot-mcp/earshot/apps/server

go 1.26.0

require github.com/earshot-mcp/earshot/core v0.0.0-00010101000000-000000000000

replace github.com/earshot-mcp/earshot/core => ../../core

require github.com/earshot-mcp/earshot/contracts v0.0.0-00010101000000-000000000000 // indirect

replace github.com/earshot-mcp/earshot/contracts => ../../contracts

require github.com/earshot-mcp/earshot/adapters/mcp v0.0.0-00010101000000-000000000000

replace github.com/earshot-mcp/earshot/adapters/mcp => ../../adapters/mcp

require (
	github.com/alecthomas/kong v1.17.0
	github.com/earshot-mcp/earshot/adapters/oauth v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/adapters/socket v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/apps/internal v0.0.0-00010101000000-000000000000
	github.com/modelcontextprotocol/go-sdk v1.8.0
	github.com/stretchr/testify v1.12.1
	golang.org/x/sync v0.25.0
)

require (
	github.com/go-chi/chi/v5 v5.5.0 // indirect
	github.com/google/jsonschema-go v0.4.3 // indirect
	github.com/segmentio/asm v1.2.1 // indirect
	github.com/segmentio/encoding v0.5.4 // indirect
	github.com/subosito/gotenv v1.6.0 // indirect
	github.com/yosida95/uritemplate/v3 v3.0.2 // indirect
	go.yaml.in/yaml/v3 v3.0.6 // indirect
	golang.org/x/oauth2 v0.37.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.45.0 // indirect
	golang.org/x/time v0.16.0 // indirect
)

replace github.com/earshot-mcp/earshot/adapters/socket => ../../adapters/socket

replace github.com/earshot-mcp/earshot/apps/internal => ../internal

replace github.com/earshot-mcp/earshot/adapters/oauth => ../../adapters/oauth
