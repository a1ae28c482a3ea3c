package receipt

import "time"

// Discord allows about four reactions a second in a channel. Receipts stay well below that.
const (
	shortestGap = 300 * time.Millisecond
	steadyGap   = time.Second
	allowance   = 5 * steadyGap // how far requests may run ahead of the steady pace after a rest
)

// pace spaces out all requests for receipts.
type pace struct {
	next   time.Time // no request begins before it
	steady time.Time // when the requests so far would have ended at the steady pace
}

func (p *pace) spend(now time.Time) {
	p.steady = later(p.steady, now).Add(steadyGap)
	p.next = later(now.Add(shortestGap), p.steady.Add(-allowance))
}

func (p *pace) pause(until time.Time) { p.next = later(p.next, until) }
