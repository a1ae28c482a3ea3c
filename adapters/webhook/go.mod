module github.com/earshot-mcp/earshot/adapters/webhook

go 1.26.0

require github.com/earshot-mcp/earshot/core v0.0.0-00010101000000-000000000000

replace github.com/earshot-mcp/earshot/core => ../../core

require (
	code.dny.dev/ssrf v0.3.0
	github.com/stretchr/testify v1.12.1
)

require github.com/google/go-cmp v0.7.0 // indirect

require (
	github.com/earshot-mcp/earshot/contracts v0.0.0-00010101000000-000000000000
	go.yaml.in/yaml/v3 v3.0.6 // indirect
)

replace github.com/earshot-mcp/earshot/contracts => ../../contracts
