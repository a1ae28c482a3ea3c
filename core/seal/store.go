package seal

import (
	"context"
	"slices"

	"github.com/earshot-mcp/earshot/core/signature"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// boxes remembers how secrets are stored. Sealing one anew at every save would look to the store
// like an erased secret, which is costly.
type boxes map[boxKey]signature.Secret

type boxKey struct {
	id     string
	secret signature.Secret
}

func secretsOf(sub *subscription.Subscription) [2]*signature.Secret {
	return [2]*signature.Secret{&sub.Secret, &sub.OldSecret}
}

func (s *sealed) openAll(all []subscription.Subscription) (boxes, error) {
	known := boxes{}
	for i := range all {
		for _, field := range secretsOf(&all[i]) {
			secret, err := s.open(all[i].ID, *field)
			if err != nil {
				return nil, err
			}
			if secret != *field {
				known[boxKey{all[i].ID, secret}], *field = *field, secret
			}
		}
	}
	return known, nil
}

func (s *sealed) sealAll(all []subscription.Subscription, known boxes) (err error) {
	for i := range all {
		for _, field := range secretsOf(&all[i]) {
			if box, ok := known[boxKey{all[i].ID, *field}]; ok {
				*field = box
			} else if *field, err = s.seal(all[i].ID, *field); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *sealed) Subscriptions(ctx context.Context) ([]subscription.Subscription, error) {
	all, err := s.Store.Subscriptions(ctx)
	if err == nil {
		_, err = s.openAll(all)
	}
	return all, err
}

func (s *sealed) Subscription(ctx context.Context, id string) (subscription.Subscription, error) {
	sub, err := s.Store.Subscription(ctx, id)
	one := []subscription.Subscription{sub}
	if err == nil {
		_, err = s.openAll(one)
	}
	return one[0], err
}

func (s *sealed) ChangeSubscriptions(ctx context.Context, plan func([]subscription.Subscription) (subscription.Change, error)) error {
	return s.Store.ChangeSubscriptions(ctx, func(all []subscription.Subscription) (change subscription.Change, _ error) {
		known, err := s.openAll(all)
		if err == nil {
			change, err = plan(all)
		}
		if err != nil {
			return change, err
		}
		change.Save = slices.Clone(change.Save)
		return change, s.sealAll(change.Save, known)
	})
}
