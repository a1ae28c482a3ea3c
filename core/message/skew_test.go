package message

import (
	"testing"
	"time"
)

func TestTheClockIsCorrectedNoFurtherThanTheAnswersRequire(t *testing.T) {
	const ms = time.Millisecond
	date := time.Unix(1_800_000_000, 0)
	var s Skew
	for _, step := range []struct{ local, want time.Duration }{
		{900 * ms, 0},           // within the second that Date names
		{-5000 * ms, 5000 * ms}, // we are behind
		{-5400 * ms, 5400 * ms}, // by at least this much
		{-5100 * ms, 5400 * ms}, // which a vaguer answer does not undo
		{3000 * ms, -2000 * ms}, // our clock was set forward
		{0, 0},                  // and then set right
	} {
		local := date.Add(step.local)
		s.Observe(date, local, local)
		if got := s.At(local).Sub(local); got != step.want {
			t.Errorf("at %v the correction is %v, not %v", step.local, got, step.want)
		}
	}
}
