module github.com/earshot-mcp/earshot/apps/earshot

go 1.26.0

require (
	github.com/alecthomas/kong v1.17.0
	github.com/earshot-mcp/earshot/adapters/socket v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/apps/internal v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/apps/listen v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/apps/server v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/apps/worker v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/core v0.0.0-00010101000000-000000000000
	github.com/stretchr/testify v1.12.1
	golang.org/x/term v0.49.0
)

require (
	code.dny.dev/ssrf v0.3.0 // indirect
	github.com/beorn7/perks v1.0.1 // indirect
	github.com/bwmarrin/discordgo v0.28.1 // indirect
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/coder/acp-go-sdk v0.20.0 // indirect
	github.com/dustin/go-humanize v1.1.0 // indirect
	github.com/earshot-mcp/earshot/adapters/agent v0.0.0-00010101000000-000000000000 // indirect
	github.com/earshot-mcp/earshot/adapters/discord v0.0.0-00010101000000-000000000000 // indirect
	github.com/earshot-mcp/earshot/adapters/mcp v0.0.0-00010101000000-000000000000 // indirect
	github.com/earshot-mcp/earshot/adapters/oauth v0.0.0-00010101000000-000000000000 // indirect
	github.com/earshot-mcp/earshot/adapters/postgres v0.0.0-00010101000000-000000000000 // indirect
	github.com/earshot-mcp/earshot/adapters/sqlite v0.0.0-00010101000000-000000000000 // indirect
	github.com/earshot-mcp/earshot/adapters/webhook v0.0.0-00010101000000-000000000000 // indirect
	github.com/earshot-mcp/earshot/contracts v0.0.0-00010101000000-000000000000 // indirect
	github.com/go-chi/chi/v5 v5.5.0 // indirect
	github.com/gofrs/flock v0.13.2 // indirect
	github.com/google/jsonschema-go v0.4.3 // indirect
	github.com/google/uuid v1.6.0 // indirect
	github.com/gorilla/websocket v1.5.3 // indirect
	github.com/jackc/pgpassfile v1.0.0 // indirect
	github.com/jackc/pgservicefile v0.0.0-20240606120523-5a60cdf6a761 // indirect
	github.com/jackc/pgx/v5 v5.13.0 // indirect
	github.com/jackc/puddle/v2 v2.2.3 // indirect
	github.com/mattn/go-isatty v0.0.24 // indirect
	github.com/mfridman/interpolate v0.0.2 // indirect
	github.com/modelcontextprotocol/go-sdk v1.8.0 // indirect
	github.com/munnerz/goautoneg v0.0.0-20191010083416-a7dc8b61c822 // indirect
	github.com/ncruces/go-strftime v1.1.0 // indirect
	github.com/pressly/goose/v3 v3.29.0 // indirect
	github.com/prometheus/client_golang v1.25.0 // indirect
	github.com/prometheus/client_model v0.6.3 // indirect
	github.com/prometheus/common v0.72.0 // indirect
	github.com/prometheus/procfs v0.23.0 // indirect
	github.com/remyoudompheng/bigfft v0.0.0-20230129092748-24d4a6f8daec // indirect
	github.com/segmentio/asm v1.2.1 // indirect
	github.com/segmentio/encoding v0.5.4 // indirect
	github.com/sethvargo/go-retry v0.5.0 // indirect
	github.com/subosito/gotenv v1.6.0 // indirect
	github.com/yosida95/uritemplate/v3 v3.0.2 // indirect
	go.uber.org/multierr v1.11.0 // indirect
	go.yaml.in/yaml/v3 v3.0.6 // indirect
	golang.org/x/crypto v0.59.0 // indirect
	golang.org/x/oauth2 v0.37.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.45.0 // indirect
	golang.org/x/time v0.16.0 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
	modernc.org/libc v1.80.1 // indirect
	modernc.org/mathutil v1.7.1 // indirect
	modernc.org/memory v1.12.1 // indirect
	modernc.org/sqlite v1.64.0 // indirect
)

replace (
	github.com/earshot-mcp/earshot/adapters/agent => ../../adapters/agent
	github.com/earshot-mcp/earshot/adapters/discord => ../../adapters/discord
	github.com/earshot-mcp/earshot/adapters/mcp => ../../adapters/mcp
	github.com/earshot-mcp/earshot/adapters/oauth => ../../adapters/oauth
	github.com/earshot-mcp/earshot/adapters/postgres => ../../adapters/postgres
	github.com/earshot-mcp/earshot/adapters/socket => ../../adapters/socket
	github.com/earshot-mcp/earshot/adapters/sqlite => ../../adapters/sqlite
	github.com/earshot-mcp/earshot/adapters/webhook => ../../adapters/webhook
	github.com/earshot-mcp/earshot/apps/internal => ../../apps/internal
	github.com/earshot-mcp/earshot/apps/listen => ../../apps/listen
	github.com/earshot-mcp/earshot/apps/server => ../../apps/server
	github.com/earshot-mcp/earshot/apps/worker => ../../apps/worker
	github.com/earshot-mcp/earshot/contracts => ../../contracts
	github.com/earshot-mcp/earshot/core => ../../core
)
