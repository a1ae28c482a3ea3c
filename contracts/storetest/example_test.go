package storetest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/contracts/storetest"
	"github.com/earshot-mcp/earshot/core/transfer"
)

// Everything fills a store with items of each kind, for tests of your own such as one of a migration.
func ExampleEverything() {
	ctx, store := context.Background(), memstore.New() // or your store
	err := store.Import(ctx, func(yield func(transfer.Item, error) bool) {
		for _, item := range storetest.Everything() {
			if !yield(item, nil) {
				return
			}
		}
	})
	if err != nil {
		log.Fatal(err)
	}

	counts, err := transfer.Copy(ctx, store, memstore.New(), nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("every item came back:", counts.All == len(storetest.Everything()))
	// Output: every item came back: true
}
