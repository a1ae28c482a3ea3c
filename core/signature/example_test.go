package signature_test

import (
	"crypto/rand"
	"fmt"
	"log"
	"time"

	"github.com/earshot-mcp/earshot/core/signature"
)

// The server signs a body, and the subscriber verifies it with the same secret.
func Example() {
	secret, err := signature.NewSecret(rand.Reader)
	if err != nil {
		log.Fatal(err)
	}
	now, body := time.Now(), []byte(`{"text":"hello"}`)
	headers, err := signature.Sign("note-1", now, body, secret)
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println("as sent:", signature.Verify(secret, headers, body, now))
	fmt.Println("changed:", signature.Verify(secret, headers, []byte(`{"text":"bye"}`), now))
	fmt.Println("replayed:", signature.Verify(secret, headers, body, now.Add(time.Hour)))
	// Output:
	// as sent: <nil>
	// changed: no v1 signature matches
	// replayed: the webhook timestamp is not Unix seconds within five minutes of now
}
