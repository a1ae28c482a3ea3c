package message

import (
	"sync"
	"time"
)

// leastStep tells a clock that was set from the jitter between its two readings, which must not add up.
const leastStep = 100 * time.Millisecond

// Skew works out Discord's time from the local clock and the Date headers of Discord's answers. An
// adapter uses it to implement [Clock]. The zero value trusts the local clock. It is safe for concurrent use.
type Skew struct {
	mu          sync.Mutex
	least, most time.Duration // the range in which Discord's clock minus ours must lie
	answered    time.Time     // the latest answer, with its monotonic reading
}

// Observe takes in a Date header, which was rounded down to a second at some moment between asked
// and answered. Answers that agree narrow the range; one that disagrees means that a clock has moved.
func (s *Skew) Observe(date, asked, answered time.Time) {
	least := date.Sub(answered)
	most := least + time.Second + answered.Sub(asked) // monotonic, since the clock may have been set in between
	s.mu.Lock()
	defer s.mu.Unlock()
	// An answer that has waited out a freeze is too vague to show a step back, so the range must follow it here.
	if step := s.steppedBack(answered); step >= leastStep {
		s.least, s.most = s.least+step, s.most+step
	}
	if least <= s.most && most >= s.least {
		least, most = max(least, s.least), min(most, s.most)
	}
	s.least, s.most, s.answered = least, most, answered
}

// At returns Discord's time at a reading of the local clock, corrected only as far as the answers require.
//
// The monotonic clock shows a step back at once. A step forward looks just like a machine that has
// slept, during which the monotonic clock stands still, so it is believed until the next answer.
func (s *Skew) At(local time.Time) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return local.Round(0).Add(min(max(0, s.least), s.most) + s.steppedBack(local))
}

// steppedBack returns how far the local clock was set back between the latest answer and a reading.
func (s *Skew) steppedBack(local time.Time) time.Duration {
	return max(0, local.Sub(s.answered)-local.Round(0).Sub(s.answered))
}
