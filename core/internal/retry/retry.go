// Package retry decides what follows a failed delivery.
package retry

import (
	"time"

	"github.com/earshot-mcp/earshot/core/callback"
)

const (
	firstWait     = 200 * time.Millisecond // receivers answer 503 for a moment while they subscribe or renew
	longestWait   = time.Minute
	maxRetryAfter = 15 * time.Minute
	maxRejections = 3
)

// Backoff returns the wait after the nth failure in a row, before jitter.
func Backoff(failures int) time.Duration {
	return min(firstWait<<min(max(failures-1, 0), 16), longestWait)
}

// Attempts is the history of one delivery. The zero value is a delivery not yet tried.
type Attempts struct {
	failures   int
	rejections int
	spent      time.Duration // of the retry window
	last       time.Time     // when the previous attempt ended, if it used the window
}

// Failed records an attempt that was not accepted, and reports whether to give the event up.
func (a *Attempts) Failed(outcome callback.Outcome, now time.Time, window time.Duration) (giveUp bool) {
	a.failures++
	if !outcome.Connected() {
		// A receiver that is switched off has not judged the event, so its time does not run.
		a.last = time.Time{}
		return false
	}
	if !a.last.IsZero() {
		a.spent += now.Sub(a.last)
	}
	a.last = now

	switch outcome.Status {
	case 410, 413:
		return true
	case 400, 422:
		a.rejections++
		return a.rejections >= maxRejections
	default:
		return a.spent >= window
	}
}

// Wait returns how long to pause after the latest failure.
func (a *Attempts) Wait(outcome callback.Outcome, jitter func(time.Duration) time.Duration) time.Duration {
	return max(jitter(Backoff(a.failures)), min(outcome.RetryAfter, maxRetryAfter))
}

// Refused reports whether the receiver said no, as opposed to "not now".
func Refused(outcome callback.Outcome) bool {
	return outcome.Status/100 == 4 && outcome.Status != 408 && outcome.Status != 429
}
