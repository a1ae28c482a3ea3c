package discord

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// Together these allow 48 requests in any one second. Discord allows 50.
const (
	paceRate  = 40
	paceBurst = 8
)

const longestLimit = 24 * time.Hour

// bucket is what a rate limit applies to: a method and a path, which names the channel or guild.
type bucket struct{ method, path string }

// everything is the bucket of a global limit.
var everything bucket

// limits remembers until when Discord will refuse requests.
type limits struct {
	extending sync.Mutex
	until     memo[bucket, time.Time]
}

// wait returns how long a request must still be held back.
func (l *limits) wait(b bucket) time.Duration {
	return max(time.Until(l.until.get(b)), time.Until(l.until.get(everything)), 0)
}

// observe records the limit that an answer announces, and returns its length.
func (l *limits) observe(b bucket, status int, header http.Header, body []byte) time.Duration {
	var wait time.Duration
	if header.Get("X-RateLimit-Remaining") == "0" {
		wait = seconds(header.Get("X-RateLimit-Reset-After"))
		l.extend(b, wait)
	}
	if status != http.StatusTooManyRequests {
		return wait
	}
	var limit struct {
		RetryAfter json.Number `json:"retry_after"`
		Global     bool        `json:"global"`
	}
	// A 429 that is not JSON comes from Discord's edge, which limits the whole address.
	if json.Unmarshal(body, &limit) != nil || limit.Global || header.Get("X-RateLimit-Global") == "true" {
		b = everything
	}
	retryAfter := cmp.Or(seconds(limit.RetryAfter.String()), seconds(header.Get("Retry-After")), wait, time.Second)
	l.extend(b, retryAfter)
	return max(wait, retryAfter)
}

// extend never shortens a limit, because answers can arrive out of order.
func (l *limits) extend(b bucket, wait time.Duration) {
	l.extending.Lock()
	defer l.extending.Unlock()
	if until := time.Now().Add(wait); until.After(l.until.get(b)) {
		l.until.put(b, until)
	}
}

// seconds reads a positive decimal number of seconds. Anything else is zero.
func seconds(text string) time.Duration {
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 {
		return time.Duration(min(n, longestLimit.Seconds()) * float64(time.Second))
	}
	return 0
}
