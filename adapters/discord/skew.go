package discord

import (
	"sync"
	"time"
)

// skew is the range in which Discord's clock minus ours must lie.
type skew struct {
	mu          sync.Mutex
	least, most time.Duration
}

// observe takes in a Date header, which was rounded down to a second at some moment between asked
// and answered. Answers that agree narrow the range; one that disagrees means a clock has moved.
func (s *skew) observe(date, asked, answered time.Time) {
	least, most := date.Sub(answered), date.Add(time.Second).Sub(asked)
	s.mu.Lock()
	defer s.mu.Unlock()
	if least <= s.most && most >= s.least {
		least, most = max(least, s.least), min(most, s.most)
	}
	s.least, s.most = least, most
}

// correction returns the value in the range that is nearest to zero.
func (s *skew) correction() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return min(max(0, s.least), s.most)
}
