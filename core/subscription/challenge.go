package subscription

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/internal/random"
	"github.com/earshot-mcp/earshot/core/protocol"
)

const challengesPerMinute = 30

// challenge makes the callback prove that it wants the events, so that nobody can aim them at a third party.
func (s *Service) challenge(ctx context.Context, r request) error {
	if !s.challenges.allow(r.host, s.config.Clock.Now()) {
		return protocol.ResourceExhausted.Errorf("the callback's host has had %d challenges within a minute; try again later", challengesPerMinute).
			With(protocol.ErrorData{Limit: "challenges", Max: challengesPerMinute})
	}
	challenge := random.Text(s.config.Random)
	w, err := s.control(protocol.Control{Type: protocol.Verification, Challenge: challenge})
	if err != nil {
		return err
	}
	outcome, err := s.post(ctx, Subscription{ID: r.id, URL: r.url, Secret: r.secret}, w)
	if err != nil {
		return err
	}
	reason := outcome.Reason()
	if outcome.Accepted() {
		var answer struct {
			Challenge string `json:"challenge"`
		}
		if json.Unmarshal(outcome.Body, &answer) == nil && answer.Challenge == challenge {
			return nil
		}
		reason = protocol.ChallengeFailed
	}
	s.config.Logger.Info("challenge failed", "host", r.host, "reason", reason)
	return protocol.CallbackEndpoint.Errorf("the callback could not be verified: %s", explanations[reason]).
		With(protocol.ErrorData{Reason: reason})
}

var explanations = map[protocol.Reason]string{
	protocol.ConnectionRefused: "its name does not resolve, it refused the connection, or its address is not public",
	protocol.Timeout:           "it did not answer in time",
	protocol.TLSError:          "its TLS handshake or certificate failed",
	protocol.HTTP4xx:           "it refused or redirected the request",
	protocol.HTTP5xx:           "it answered with a server error",
	protocol.ChallengeFailed:   `its answer was not {"challenge": …} with the challenge that it was sent`,
}

// limiter remembers the challenges of the past minute by host.
type limiter struct {
	mu     sync.Mutex
	recent map[string][]time.Time
}

func (l *limiter) allow(host string, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	old := func(t time.Time) bool { return now.Sub(t) >= time.Minute }
	maps.DeleteFunc(l.recent, func(_ string, times []time.Time) bool { return old(times[len(times)-1]) })
	if l.recent == nil {
		l.recent = map[string][]time.Time{}
	}
	times := slices.DeleteFunc(l.recent[host], old)
	allowed := len(times) < challengesPerMinute
	if allowed {
		times = append(times, now)
	}
	l.recent[host] = times
	return allowed
}
