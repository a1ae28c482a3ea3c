package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/signature"
)

// The reasons for which a Request is refused before anything is stored or sent.
var (
	ErrInvalid      = errors.New("invalid request")
	ErrUnknownEvent = errors.New("the server offers no such event")
	ErrKeyInUse     = errors.New("the key belongs to a subscription with another name, arguments, URL or secret")
)

// Request asks for a webhook subscription. The fields after URL are optional.
type Request struct {
	Name string
	// URL is the callback. The routing key is added to its query.
	URL string

	// Arguments is a JSON object.
	Arguments json.RawMessage
	// Key makes Subscribe idempotent: a second call with it renews the first one's subscription, from
	// its stored cursor. Empty gets a random one.
	Key string
	// Secret is "whsec_" and the base64 of 24 to 64 bytes. Empty gets a random one.
	Secret signature.Secret
	// Lifetime is at least a millisecond, or Indefinite. Zero leaves it to the server.
	Lifetime time.Duration
	// Cursor is where to replay from. Empty begins now.
	Cursor string
	// MaxAge bounds how far back a replay goes. Nil sets no bound; zero replays nothing.
	MaxAge *time.Duration
}

// Validator checks the arguments or the data of an event against its entry in the catalog.
type Validator func(definition protocol.Definition, value json.RawMessage) error

// pending checks a request that has a key, and returns its record, as yet without a secret of our making.
func (s *Subscriber) pending(ctx context.Context, request Request) (r Record, err error) {
	r.Key, r.Name, r.Status, r.Cursor = request.Key, request.Name, Pending, request.Cursor
	r.Lifetime, r.MaxAge = request.Lifetime, request.MaxAge
	if r.URL, err = routed(request.URL, request.Key, s.config.AllowLoopback); err == nil {
		err = checkSpans(request.Lifetime, request.MaxAge)
	}
	if err == nil {
		r.Arguments, err = compact(request.Arguments)
	}
	if err != nil {
		return r, invalid(err)
	}
	if r.Definition, err = s.define(ctx, request.Name); err != nil {
		return r, err
	}
	if validate := s.config.ValidateArguments; validate != nil {
		if err := validate(r.Definition, r.Arguments); err != nil {
			return r, invalid(fmt.Errorf("arguments: %w", err))
		}
	}
	if request.Secret != "" {
		if r.Secret, err = signature.ParseSecret(string(request.Secret)); err != nil {
			return r, invalid(err)
		}
	}
	return r, nil
}

func invalid(err error) error { return fmt.Errorf("%w: %w", ErrInvalid, err) }

// routed adds the key to a callback, and leaves its other parameters as they were written.
func routed(text, key string, allowLoopback bool) (string, error) {
	u, err := callback.ParseURL(text, allowLoopback)
	if err != nil {
		return "", err
	}
	if !validKey(key) {
		return "", errors.New("the key must be text without NUL")
	}
	pairs := slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(pair string) bool {
		query, _ := url.ParseQuery(pair) // a pair that cannot be parsed is not the routing key
		return pair == "" || query.Has(RoutingKey)
	})
	u.RawQuery = strings.Join(append(pairs, RoutingKey+"="+url.QueryEscape(key)), "&")
	_, err = callback.ParseURL(u.String(), allowLoopback) // the key counts towards the length
	return u.String(), err
}

func validKey(key string) bool { return utf8.ValidString(key) && !strings.ContainsRune(key, 0) }

func checkSpans(lifetime time.Duration, maxAge *time.Duration) error {
	if lifetime != 0 && lifetime < time.Millisecond {
		return errors.New("the lifetime must be at least a millisecond, Indefinite, or zero for the server's default")
	}
	if maxAge != nil && *maxAge < 0 {
		return errors.New("the max age must not be negative")
	}
	return nil
}

// compact keeps numbers as they were written. Missing arguments count as {}, and so does the null that a nil map becomes.
func compact(arguments json.RawMessage) (json.RawMessage, error) {
	if len(arguments) == 0 || string(arguments) == "null" {
		return json.RawMessage("{}"), nil
	}
	var out bytes.Buffer
	if json.Compact(&out, arguments) != nil || !isObject(out.Bytes()) {
		return nil, errors.New("the arguments must be a JSON object")
	}
	return out.Bytes(), nil
}

func isObject(value json.RawMessage) bool { return bytes.HasPrefix(value, []byte("{")) }

func (s *Subscriber) define(ctx context.Context, name string) (protocol.Definition, error) {
	catalog, err := List(ctx, s.config.Server)
	if err != nil {
		return protocol.Definition{}, err
	}
	var offered []string
	for _, definition := range catalog {
		if !slices.Contains(definition.Delivery, protocol.Webhook) {
			continue
		}
		if definition.Name == name {
			return definition, nil
		}
		offered = append(offered, definition.Name)
	}
	return protocol.Definition{}, fmt.Errorf("%w by webhook: %q is not among %q", ErrUnknownEvent, name, offered)
}

// sameAs reports whether a new request, which may have left the secret open, means the stored subscription.
func (r Record) sameAs(stored Record) bool {
	mine, _ := protocol.Canonical(r.Arguments) // both have passed compact
	theirs, _ := protocol.Canonical(stored.Arguments)
	return r.Name == stored.Name && r.URL == stored.URL && bytes.Equal(mine, theirs) && cmp.Or(r.Secret, stored.Secret) == stored.Secret
}
