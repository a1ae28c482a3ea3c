// Package seal encrypts the signing secrets of subscriptions on their way into any store, so that a copy of
// the store does not let its reader forge webhooks. Events and replies are not encrypted.
//
// This package is for users of the library.
package seal

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/core/document"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/signature"
	"github.com/earshot-mcp/earshot/core/subscription"
)

const (
	prefix = "sealed1_" // then base64 of the nonce and AES-256-GCM, bound to the subscription's id
	// checkName is a document sealed with the key, so that a wrong one shows even while no secret is stored.
	checkName = "key check"
)

// The ways in which a key does not fit a store.
var (
	ErrKeyMissing = errors.New("the store's secrets are sealed, and no key was given")
	ErrKeyWrong   = errors.New("the store's secrets are sealed with another key")
)

// Store is what sealing needs.
type Store interface {
	subscription.Store
	document.Store
}

// Open returns the store's subscriptions with their secrets in the clear. With a key, it seals those
// that are not sealed yet, and from then on the store opens with that key alone. A nil random is
// crypto/rand.Reader.
func Open(ctx context.Context, store Store, key string, random io.Reader) (subscription.Store, error) {
	s, err := newSealed(store, key, random)
	if err != nil {
		return nil, err
	}
	// A worker that ran through Forget has sealed secrets and left no check, so they are asked first.
	if _, err := s.Subscriptions(ctx); err != nil {
		return nil, err
	}
	if key == "" {
		return s, Check(ctx, store, key)
	}
	err = store.UpdateDocument(ctx, checkName, func(check []byte) ([]byte, error) {
		if len(check) > 0 {
			_, err := s.open(checkName, signature.Secret(check))
			return check, err
		}
		sealed, err := s.seal(checkName, checkName)
		return []byte(sealed), err
	})
	if err != nil {
		return nil, err
	}
	return s, s.ChangeSubscriptions(ctx, func(all []subscription.Subscription) (subscription.Change, error) {
		return subscription.Change{Save: all}, nil
	})
}

// Check returns ErrKeyMissing or ErrKeyWrong if the store was opened with another key. It changes nothing.
func Check(ctx context.Context, store document.Store, key string) error {
	s, err := newSealed(nil, key, nil)
	if err != nil {
		return err
	}
	check, err := store.Document(ctx, checkName)
	if err == nil {
		_, err = s.open(checkName, signature.Secret(check))
	}
	return err
}

// Forget frees the store of a key that is lost or is to be replaced. The subscriptions whose secrets
// it sealed lapse, and it counts them.
func Forget(ctx context.Context, store Store, now time.Time) (ended int, err error) {
	err = store.ChangeSubscriptions(ctx, func(all []subscription.Subscription) (change subscription.Change, _ error) {
		for _, sub := range all {
			if isSealed(sub.Secret) || isSealed(sub.OldSecret) {
				change.Save = append(change.Save, sub.Lapsed(now))
			}
		}
		ended = len(change.Save)
		return change, nil
	})
	if err != nil {
		return 0, err
	}
	return ended, store.UpdateDocument(ctx, checkName, func([]byte) ([]byte, error) { return nil, nil })
}

// sealed is a store with a key, or without one: another worker may start sealing at any time.
type sealed struct {
	subscription.Store
	cipher cipher.AEAD
	random io.Reader
}

func newSealed(store subscription.Store, key string, random io.Reader) (*sealed, error) {
	s := &sealed{Store: store, random: need.Random(random)}
	if key == "" {
		return s, nil
	}
	derived, err := hkdf.Key(sha256.New, []byte(key), nil, "earshot signing secrets", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return nil, err
	}
	s.cipher, err = cipher.NewGCM(block)
	return s, err
}

func isSealed(secret signature.Secret) bool { return strings.HasPrefix(string(secret), prefix) }

func (s *sealed) seal(id string, secret signature.Secret) (signature.Secret, error) {
	if s.cipher == nil || secret == "" {
		return secret, nil
	}
	nonce := make([]byte, s.cipher.NonceSize())
	if _, err := io.ReadFull(s.random, nonce); err != nil {
		return "", err
	}
	return signature.Secret(prefix + base64.RawStdEncoding.EncodeToString(s.cipher.Seal(nonce, nonce, []byte(secret), []byte(id)))), nil
}

func (s *sealed) open(id string, stored signature.Secret) (signature.Secret, error) {
	switch {
	case !isSealed(stored):
		return stored, nil
	case s.cipher == nil:
		return "", ErrKeyMissing
	}
	box, err := base64.RawStdEncoding.DecodeString(string(stored[len(prefix):]))
	if n := s.cipher.NonceSize(); err == nil && len(box) > n {
		if secret, err := s.cipher.Open(nil, box[:n], box[n:], []byte(id)); err == nil {
			return signature.Secret(secret), nil
		}
	}
	return "", ErrKeyWrong
}
