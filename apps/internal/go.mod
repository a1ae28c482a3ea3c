module github.com/earshot-mcp/earshot/apps/internal

go 1.26.0

require (
	github.com/alecthomas/kong v1.17.0
	github.com/earshot-mcp/earshot/core v0.0.0-00010101000000-000000000000
	github.com/stretchr/testify v1.12.1
	github.com/subosito/gotenv v1.6.0
)

require (
	go.yaml.in/yaml/v3 v3.0.6 // indirect
	golang.org/x/text v0.45.0
)

replace github.com/earshot-mcp/earshot/core => ../../core
