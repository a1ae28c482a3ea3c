module github.com/earshot-mcp/earshot/adapters/discord

go 1.26.0

require github.com/earshot-mcp/earshot/core v0.0.0-00010101000000-000000000000

replace github.com/earshot-mcp/earshot/core => ../../core

require (
	github.com/bwmarrin/discordgo v0.28.1
	github.com/gorilla/websocket v1.5.3
	github.com/stretchr/testify v1.12.1
	go.uber.org/goleak v1.3.0
	golang.org/x/time v0.16.0
)

require (
	go.yaml.in/yaml/v3 v3.0.6 // indirect
	golang.org/x/crypto v0.59.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
)
