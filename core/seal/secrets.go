package seal

import (
	"io"

	"github.com/earshot-mcp/earshot/core/subscription"
)

// Secrets seals, in place, subscriptions that enter a store by another way than Open's. An empty key changes nothing.
func Secrets(all []subscription.Subscription, key string, random io.Reader) error {
	s, err := newSealed(nil, key, random)
	if err != nil {
		return err
	}
	return s.sealAll(all, nil)
}
