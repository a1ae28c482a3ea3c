package retry

import (
	"testing"
	"time"

	"github.com/earshot-mcp/earshot/core/callback"
)

func exact(d time.Duration) time.Duration { return d }

// triesUntilGivenUp fails with each outcome in turn, repeating the last, and returns 0 if the policy never gives up.
func triesUntilGivenUp(window time.Duration, outcomes ...callback.Outcome) int {
	var attempts Attempts
	now := time.Unix(0, 0)
	for n := 1; n <= 5000; n++ {
		outcome := outcomes[min(n, len(outcomes))-1]
		if attempts.Failed(outcome, now, window) {
			return n
		}
		now = now.Add(attempts.Wait(outcome, exact))
	}
	return 0
}

func TestTheRetryTable(t *testing.T) {
	// With waits of 0.2, 0.4, 0.8 and 1.6 s, the fifth attempt is the first to lie past a 2 s window.
	for want, outcomes := range map[int][]callback.Outcome{
		1: {{Status: 410}, {Status: 413}},
		3: {{Status: 400}, {Status: 422}},
		5: {{Status: 307}, {Status: 401}, {Status: 404}, {Status: 429}, {Status: 503}, {Fault: callback.AnswerTimeout}, {Fault: callback.Broken}},
		0: {{Fault: callback.Unreachable}, {Fault: callback.BadTLS}, {Fault: callback.ConnectTimeout}},
	} {
		for _, outcome := range outcomes {
			if got := triesUntilGivenUp(2*time.Second, outcome); got != want {
				t.Errorf("%+v: given up after %d attempts, want %d", outcome, got, want)
			}
		}
	}
}

func TestTimeWithoutAConnectionDoesNotUseTheWindow(t *testing.T) {
	outcomes := []callback.Outcome{{Status: 503}}
	for range 100 {
		outcomes = append(outcomes, callback.Outcome{Fault: callback.Unreachable})
	}
	// Waits are a minute long by then, so a window of five takes six more attempts.
	if got := triesUntilGivenUp(5*time.Minute, append(outcomes, callback.Outcome{Status: 503})...); got != 107 {
		t.Errorf("given up after %d attempts", got)
	}
}

func TestWaitsDoubleUpToAMinuteAndHonourRetryAfter(t *testing.T) {
	for failures, want := range map[int]time.Duration{1: 200 * time.Millisecond, 2: 400 * time.Millisecond, 10: time.Minute, 1000: time.Minute} {
		if got := Backoff(failures); got != want {
			t.Errorf("after %d failures: %v", failures, got)
		}
	}
	attempts := Attempts{failures: 1}
	for asked, want := range map[time.Duration]time.Duration{time.Millisecond: 200 * time.Millisecond, 5 * time.Minute: 5 * time.Minute, time.Hour: 15 * time.Minute} {
		if got := attempts.Wait(callback.Outcome{Status: 429, RetryAfter: asked}, exact); got != want {
			t.Errorf("Retry-After %v: waits %v", asked, got)
		}
	}
}
