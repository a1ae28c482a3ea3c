// Package signature signs and verifies webhooks as Standard Webhooks v1 describes.
//
// This package is for users of the library.
package signature

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/earshot-mcp/earshot/core/internal/need"
)

const (
	secretPrefix = "whsec_"
	minKeyBytes  = 24
	maxKeyBytes  = 64
	newKeyBytes  = 32
)

// The ways in which a secret can be wrong.
var (
	ErrSecretEmpty    = errors.New("the secret is empty")
	ErrSecretEncoding = errors.New("the secret must be whsec_ followed by standard base64")
	ErrSecretLength   = errors.New("the secret must encode 24 to 64 bytes")
)

// Secret is a signing secret in its written form, "whsec_" and base64. It prints as a placeholder;
// convert it to a string to store or send it.
type Secret string

// ParseSecret checks text and returns it in one spelling, so that equal keys are equal Secrets.
func ParseSecret(text string) (Secret, error) {
	key, err := Secret(text).key()
	if err != nil {
		return "", err
	}
	return encode(key), nil
}

// NewSecret makes a secret from 32 bytes of random. Nil is crypto/rand.Reader.
func NewSecret(random io.Reader) (Secret, error) {
	key := make([]byte, newKeyBytes)
	if _, err := io.ReadFull(need.Random(random), key); err != nil {
		return "", fmt.Errorf("make a secret: %w", err)
	}
	return encode(key), nil
}

// String hides the secret from logs and errors.
func (Secret) String() string { return "[secret]" }

// GoString hides the secret from the %#v verb.
func (s Secret) GoString() string { return s.String() }

func encode(key []byte) Secret {
	return Secret(secretPrefix + base64.StdEncoding.EncodeToString(key))
}

func (s Secret) key() ([]byte, error) {
	if s == "" || s == secretPrefix {
		return nil, ErrSecretEmpty
	}
	text, prefixed := strings.CutPrefix(string(s), secretPrefix)
	encoding := base64.RawStdEncoding
	if strings.HasSuffix(text, "=") {
		encoding = base64.StdEncoding
	}
	key, err := encoding.DecodeString(text)
	// The decoder skips line breaks, which the receiver's decoder may not.
	if !prefixed || err != nil || strings.ContainsAny(text, "\r\n") {
		return nil, ErrSecretEncoding
	}
	if len(key) < minKeyBytes || len(key) > maxKeyBytes {
		return nil, ErrSecretLength
	}
	return key, nil
}
