module github.com/earshot-mcp/earshot/apps/listen

go 1.26.0

require (
	github.com/earshot-mcp/earshot/adapters/agent v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/adapters/mcp v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/adapters/sqlite v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/adapters/webhook v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/apps/internal v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/core v0.0.0-00010101000000-000000000000
	github.com/gofrs/flock v0.13.2
	github.com/stretchr/testify v1.12.1
	golang.org/x/sync v0.25.0
	modernc.org/sqlite v1.64.0
)

require (
	code.dny.dev/ssrf v0.3.0 // indirect
	github.com/coder/acp-go-sdk v0.20.0 // indirect
	github.com/dustin/go-humanize v1.1.0 // indirect
	github.com/google/jsonschema-go v0.4.3 // indirect
	github.com/google/uuid v1.6.0 // indirect
	github.com/mattn/go-isatty v0.0.24 // indirect
	github.com/mfridman/interpolate v0.0.2 // indirect
	github.com/modelcontextprotocol/go-sdk v1.8.0 // indirect
	github.com/ncruces/go-strftime v1.1.0 // indirect
	github.com/pressly/goose/v3 v3.29.0 // indirect
	github.com/remyoudompheng/bigfft v0.0.0-20230129092748-24d4a6f8daec // indirect
	github.com/segmentio/asm v1.2.1 // indirect
	github.com/segmentio/encoding v0.5.4 // indirect
	github.com/sethvargo/go-retry v0.5.0 // indirect
	github.com/subosito/gotenv v1.6.0 // indirect
	github.com/yosida95/uritemplate/v3 v3.0.2 // indirect
	go.uber.org/multierr v1.11.0 // indirect
	go.yaml.in/yaml/v3 v3.0.6 // indirect
	golang.org/x/oauth2 v0.37.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.45.0 // indirect
	golang.org/x/time v0.16.0 // indirect
	modernc.org/libc v1.80.1 // indirect
	modernc.org/mathutil v1.7.1 // indirect
	modernc.org/memory v1.12.1 // indirect
)

replace github.com/earshot-mcp/earshot/adapters/agent => ../../adapters/agent

replace github.com/earshot-mcp/earshot/adapters/mcp => ../../adapters/mcp

replace github.com/earshot-mcp/earshot/adapters/sqlite => ../../adapters/sqlite

replace github.com/earshot-mcp/earshot/adapters/webhook => ../../adapters/webhook

replace github.com/earshot-mcp/earshot/apps/internal => ../../apps/internal

replace github.com/earshot-mcp/earshot/core => ../../core

replace github.com/earshot-mcp/earshot/contracts => ../../contracts
