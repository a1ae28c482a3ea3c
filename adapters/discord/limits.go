package discord

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Discord bans an address that gets 10,000 answers of 401, 403 or 429 in ten minutes. These allow 4,000,
// and 700 on tokenless routes, which leaves room for a second worker.
const (
	invalidRate  = 5
	invalidBurst = 1000

	tokenlessRate  = 1
	tokenlessBurst = 100
)

// keptForSends is how many requests of a bucket the minor calls leave, if they share it with sends.
const keptForSends = 3

const (
	longestLimit      = 24 * time.Hour
	longestBucketName = 128
)

// limits remembers until when Discord will refuse requests.
type limits struct {
	invalid, invalidTokenless *rate.Limiter
	names                     memo[string, string] // by route: its X-RateLimit-Bucket

	mu      sync.Mutex
	until   memo[bucket, time.Time]
	scarce  memo[bucket, time.Time] // until when what is left of a bucket is kept for sends
	bot     time.Time               // the end of a limit on all that takes the bot token
	address time.Time               // the end of a limit on everything
}

// wait returns how long a request must still be held back.
func (l *limits) wait(b bucket) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(time.Until(l.until.get(b)), time.Until(l.until.get(l.joined(b))), time.Until(l.address), time.Until(l.bot), 0)
}

// waitMinor returns how long a minor call must be held back so that it takes nothing that a send needs.
func (l *limits) waitMinor(b bucket) time.Duration {
	return max(time.Until(l.scarce.get(l.joined(b))), refill(l.invalid, invalidBurst/2))
}

// waitTokenless returns how long a tokenless call must be held back.
func (l *limits) waitTokenless() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(time.Until(l.address), refill(l.invalidTokenless, 1))
}

// observeTokenless only counts. Such a route is asked once, so its limits are of no use, and its path is a secret.
func (l *limits) observeTokenless(status int) {
	if countsTowardsBan(status) {
		l.invalidTokenless.Reserve()
	}
}

func countsTowardsBan(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusTooManyRequests
}

// joined returns the bucket that b shares with other routes, as far as Discord has told.
func (l *limits) joined(b bucket) bucket {
	return bucket{route: cmp.Or(l.names.get(b.route), b.route), major: b.major}
}

// observe records the limit that an answer announces, and returns its length.
func (l *limits) observe(b bucket, status int, header http.Header, body []byte) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if name := header.Get("X-RateLimit-Bucket"); name != "" && len(name) <= longestBucketName {
		l.names.put(b.route, name)
	}
	if countsTowardsBan(status) {
		l.address = extended(l.address, l.invalid.Reserve().Delay())
	}
	var wait time.Duration
	remaining := header.Get("X-RateLimit-Remaining")
	if left, err := strconv.Atoi(remaining); err == nil && left <= keptForSends {
		if shared := l.joined(b); shared == l.joined(bucket{route: sendRoute, major: b.major}) {
			l.scarce.put(shared, extended(l.scarce.get(shared), seconds(header.Get("X-RateLimit-Reset-After"))))
		}
	}
	if remaining == "" || remaining == "0" {
		b = l.joined(b) // with requests left in the bucket, a 429 is a narrower limit on this route alone
	}
	if remaining == "0" {
		wait = seconds(header.Get("X-RateLimit-Reset-After"))
		l.until.put(b, extended(l.until.get(b), wait))
	}
	if status != http.StatusTooManyRequests {
		return wait
	}
	var limit struct {
		RetryAfter json.Number `json:"retry_after"`
		Global     bool        `json:"global"`
	}
	fromEdge := json.Unmarshal(body, &limit) != nil
	retryAfter := cmp.Or(seconds(limit.RetryAfter.String()), seconds(header.Get("Retry-After")), wait, time.Second)
	switch {
	case fromEdge:
		l.address = extended(l.address, retryAfter)
	case limit.Global || header.Get("X-RateLimit-Global") == "true":
		l.bot = extended(l.bot, retryAfter)
	default:
		l.until.put(b, extended(l.until.get(b), retryAfter))
	}
	return max(wait, retryAfter)
}

// extended never shortens a limit, because answers can arrive out of order.
func extended(until time.Time, wait time.Duration) time.Time {
	if later := time.Now().Add(wait); later.After(until) {
		return later
	}
	return until
}

// seconds reads a positive decimal number of seconds. Anything else is zero.
func seconds(text string) time.Duration {
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 {
		return time.Duration(min(n, longestLimit.Seconds()) * float64(time.Second))
	}
	return 0
}
