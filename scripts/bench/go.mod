module github.com/earshot-mcp/earshot/scripts/bench

go 1.26.0

require (
	github.com/coder/acp-go-sdk v0.20.0
	github.com/earshot-mcp/earshot/adapters/discord v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/adapters/mcp v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/adapters/postgres v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/apps/demo v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/core v0.0.0-00010101000000-000000000000
	github.com/jackc/pgx/v5 v5.13.0
	github.com/riverqueue/river v0.51.2
	github.com/riverqueue/river/riverdriver/riverpgxv5 v0.51.2
	github.com/stretchr/testify v1.12.1
	modernc.org/sqlite v1.64.0
)

require (
	github.com/bwmarrin/discordgo v0.28.1 // indirect
	github.com/dustin/go-humanize v1.1.0 // indirect
	github.com/google/jsonschema-go v0.4.3 // indirect
	github.com/google/uuid v1.6.0 // indirect
	github.com/gorilla/websocket v1.5.3 // indirect
	github.com/jackc/pgpassfile v1.0.0 // indirect
	github.com/jackc/pgservicefile v0.0.0-20240606120523-5a60cdf6a761 // indirect
	github.com/jackc/puddle/v2 v2.2.3 // indirect
	github.com/mattn/go-isatty v0.0.24 // indirect
	github.com/modelcontextprotocol/go-sdk v1.8.0 // indirect
	github.com/ncruces/go-strftime v1.1.0 // indirect
	github.com/remyoudompheng/bigfft v0.0.0-20230129092748-24d4a6f8daec // indirect
	github.com/riverqueue/river/riverdriver v0.51.2 // indirect
	github.com/riverqueue/river/rivershared v0.51.2 // indirect
	github.com/riverqueue/river/rivertype v0.51.2 // indirect
	github.com/segmentio/asm v1.2.1 // indirect
	github.com/segmentio/encoding v0.5.4 // indirect
	github.com/tidwall/gjson v1.20.0 // indirect
	github.com/tidwall/match v1.2.0 // indirect
	github.com/tidwall/pretty v1.2.1 // indirect
	github.com/tidwall/sjson v1.2.5 // indirect
	github.com/yosida95/uritemplate/v3 v3.0.2 // indirect
	go.yaml.in/yaml/v3 v3.0.6 // indirect
	golang.org/x/crypto v0.59.0 // indirect
	golang.org/x/oauth2 v0.37.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.45.0 // indirect
	golang.org/x/time v0.16.0 // indirect
	modernc.org/libc v1.80.1 // indirect
	modernc.org/mathutil v1.7.1 // indirect
	modernc.org/memory v1.12.1 // indirect
)

replace (
	github.com/earshot-mcp/earshot/adapters/discord => ../../adapters/discord
	github.com/earshot-mcp/earshot/adapters/mcp => ../../adapters/mcp
	github.com/earshot-mcp/earshot/adapters/postgres => ../../adapters/postgres
	github.com/earshot-mcp/earshot/apps/demo => ../../apps/demo
	github.com/earshot-mcp/earshot/contracts => ../../contracts
	github.com/earshot-mcp/earshot/core => ../../core
)
