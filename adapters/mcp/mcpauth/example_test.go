package mcpauth_test

import (
	"context"
	"fmt"
	"log"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpauth"
)

func Example() {
	server := startServers() // a local MCP server behind OAuth
	defer server.Close()
	ctx := context.Background()

	handler, err := mcpauth.New(mcpauth.Config{
		ServerURL:   server.url,
		Store:       new(mcpauth.MemoryStore),
		ClientName:  "My agent",
		RedirectURL: "http://127.0.0.1:8976/callback",
		Login: func(ctx context.Context, authorizationURL string) (url.Values, error) {
			// A real program opens a browser and waits for the request to RedirectURL.
			fmt.Println("logging in")
			return approve(ctx, authorizationURL)
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	client := mcp.NewClient(&mcp.Implementation{Name: "my-agent", Version: "1"}, nil)
	session, err := client.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: server.url, OAuthHandler: handler}, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()

	list, err := session.ListTools(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("tool:", list.Tools[0].Name)
	// Output:
	// logging in
	// tool: hello
}
