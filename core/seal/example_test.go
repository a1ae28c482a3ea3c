package seal_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"

	"github.com/earshot-mcp/earshot/core/internal/examplestore"
	"github.com/earshot-mcp/earshot/core/seal"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// What goes through the store that Open returns is sealed in the store beneath it.
func ExampleOpen() {
	const key = "a long random key, from your settings"
	const secret = "whsec_ZXhhbXBsZS1zZWNyZXQtMjQtYnl0ZXMh"
	ctx := context.Background()
	store := examplestore.New()                             // a program uses sqlite.Open
	sealing, err := seal.Open(ctx, store, key, rand.Reader) // give this as subscription.Config.Store
	check(err)

	check(sealing.ChangeSubscriptions(ctx, func([]subscription.Subscription) (subscription.Change, error) {
		return subscription.Change{Save: []subscription.Subscription{{ID: "sub_1", Secret: secret}}}, nil
	}))
	withKey, err := sealing.Subscription(ctx, "sub_1")
	check(err)
	asStored, err := store.Subscription(ctx, "sub_1")
	check(err)

	fmt.Println("readable with the key:", withKey.Secret == secret)
	fmt.Println("readable as stored:", asStored.Secret == secret)
	fmt.Println(seal.Check(ctx, store, "another key"))
	// Output:
	// readable with the key: true
	// readable as stored: false
	// the store's secrets are sealed with another key
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
