module github.com/earshot-mcp/earshot/adapters/agent

go 1.26.0

require (
	github.com/earshot-mcp/earshot/core v0.0.0-00010101000000-000000000000
	golang.org/x/sys v0.51.0
)

require (
	github.com/coder/acp-go-sdk v0.20.0
	github.com/stretchr/testify v1.12.1
)

require go.yaml.in/yaml/v3 v3.0.6 // indirect

replace github.com/earshot-mcp/earshot/core => ../../core
