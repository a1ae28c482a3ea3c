module github.com/earshot-mcp/earshot/adapters/postgres

go 1.26.0

require (
	github.com/earshot-mcp/earshot/contracts v0.0.0-00010101000000-000000000000
	github.com/earshot-mcp/earshot/core v0.0.0-00010101000000-000000000000
	github.com/jackc/pgx/v5 v5.13.0
	github.com/pressly/goose/v3 v3.30.2
)

replace (
	github.com/earshot-mcp/earshot/contracts => ../../contracts
	github.com/earshot-mcp/earshot/core => ../../core
)
