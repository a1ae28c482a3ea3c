package discordtest

import (
	"cmp"
	"strconv"
	"time"
)

const (
	epochMillis = 1420070400000
	timeShift   = 22
	// Dated ids take the upper half of a millisecond, so they never meet live ones.
	datedBit = 1 << (timeShift - 1)
)

type snowflakes struct{ lastLive, dated uint64 }

// newID makes an id for the given time or, if that is zero, one for now that
// is above every such id before it.
func (s *Server) newID(at time.Time) string {
	if at.IsZero() {
		s.ids.lastLive = max(s.ids.lastLive+1, firstIDAt(s.opts.Now()))
		return strconv.FormatUint(s.ids.lastLive, 10)
	}
	s.ids.dated++
	return strconv.FormatUint(firstIDAt(at)|datedBit|s.ids.dated%datedBit, 10)
}

func firstIDAt(at time.Time) uint64 {
	return uint64(max(at.UnixMilli()-epochMillis, 0)) << timeShift
}

func timeOf(id string) time.Time {
	n, _ := strconv.ParseUint(id, 10, 64)
	return time.UnixMilli(int64(n>>timeShift) + epochMillis)
}

func compareIDs(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// parseID drops leading zeros, which compareIDs could not order.
func parseID(text string) (string, bool) {
	n, err := strconv.ParseUint(text, 10, 63)
	return strconv.FormatUint(n, 10), err == nil
}
