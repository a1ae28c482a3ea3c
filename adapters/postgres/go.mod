module github.com/earshot-mcp/earshot/adapters/postgres

go 1.26.0

require (
	github.com/earshot-mcp/earshot/contracts v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/core v0.0.0-00010101000000-000000000000
	github.com/jackc/pgx/v5 v5.13.0
	github.com/pressly/goose/v3 v3.29.0
	github.com/stretchr/testify v1.12.1
	go.uber.org/goleak v1.3.0
)

require (
	github.com/jackc/pgpassfile v1.0.0 // indirect
	github.com/jackc/pgservicefile v0.0.0-20240606120523-5a60cdf6a761 // indirect
	github.com/jackc/puddle/v2 v2.2.3 // indirect
	github.com/mfridman/interpolate v0.0.2 // indirect
	github.com/sethvargo/go-retry v0.5.0 // indirect
	go.uber.org/multierr v1.11.0 // indirect
	go.yaml.in/yaml/v3 v3.0.6 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.45.0 // indirect
	modernc.org/sqlite v1.64.0 // indirect
)

replace (
	github.com/earshot-mcp/earshot/contracts => ../../contracts
	github.com/earshot-mcp/earshot/core => ../../core
)
