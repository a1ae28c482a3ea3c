package subscription

import (
	"crypto/sha256"
	"encoding/hex"
	"math"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/signature"
)

const (
	minTTL = time.Second
	maxTTL = 24 * time.Hour
)

// request is a subscribe call whose params have been checked.
type request struct {
	id        string
	caller    protocol.Caller
	selection event.Selection
	url       string
	host      string
	secret    signature.Secret
	ttl       time.Duration
	replay    event.Replay
	displaces *displaced // a failing recipient, if the request needs its place
}

func (s *Service) parse(caller protocol.Caller, params protocol.SubscribeParams) (r request, err error) {
	r = request{caller: caller, url: params.Delivery.URL}
	if r.selection, err = s.config.Catalog.Select(caller.Principal, params.Name, params.Arguments); err != nil {
		return r, err
	}
	if err := checkMode(params.Delivery.Mode); err != nil {
		return r, err
	}
	url, err := callback.ParseURL(r.url, s.config.AllowLoopback)
	if err != nil {
		return r, protocol.InvalidParams.Errorf("delivery.url: %v", err)
	}
	r.host = strings.ToLower(url.Hostname())
	if r.secret, err = signature.ParseSecret(params.Delivery.Secret); err != nil {
		return r, protocol.InvalidParams.Errorf("delivery.secret: %v", err)
	}
	if r.ttl, err = lifetime(params.TTLMs); err != nil {
		return r, err
	}
	if r.replay, err = event.ParseReplay(params.Cursor, params.MaxAgeMs, s.config.Clock.Now()); err != nil {
		return r, err
	}
	r.id, err = identify(caller.Principal, r.url, r.selection)
	return r, err
}

func checkMode(mode string) error {
	switch mode {
	case protocol.Webhook:
		return nil
	case "poll", "push":
		return protocol.Unsupported.Errorf(`events/subscribe takes only delivery.mode "webhook"`)
	default:
		return protocol.InvalidParams.Errorf(`delivery.mode must be "webhook"`)
	}
}

func lifetime(ms *float64) (time.Duration, error) {
	if ms == nil {
		return maxTTL, nil
	}
	if *ms <= 0 || *ms != math.Trunc(*ms) {
		return 0, protocol.InvalidParams.Errorf("ttlMs must be a positive whole number, or null")
	}
	return max(time.Duration(min(*ms, float64(maxTTL.Milliseconds())))*time.Millisecond, minTTL), nil
}

// identify derives the id from the key, so that subscribing again finds the same subscription.
func identify(owner, url string, selection event.Selection) (string, error) {
	key, err := protocol.Encode([4]any{owner, url, selection.Name, selection.Arguments})
	sum := sha256.Sum256(key)
	return IDPrefix + hex.EncodeToString(sum[:]), err
}
