//go:build unix

// Command notice ends `make test` with a warning if the tests had to skip Postgres.
package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/earshot-mcp/earshot/adapters/postgres/postgrestest"
)

func main() {
	err := postgrestest.Installed()
	if err == nil {
		return
	}
	skipped, remedy := "ALL TESTS ON POSTGRES", "Install it, or set "+postgrestest.URLVariable+"."
	if os.Getenv(postgrestest.URLVariable) != "" {
		skipped, remedy = "THE TESTS THAT NEED A POSTGRES OF THEIR OWN", "Install it to run them."
	}
	rule := strings.Repeat("!", 78)
	fmt.Printf("\n%s\nSKIPPED %s\n%v.\n%s\n%s\n", rule, skipped, err, remedy, rule)
}
