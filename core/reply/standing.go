package reply

import "time"

// AbandonedReason says why the outcome of an abandoned part is unknown.
const AbandonedReason = "the worker stopped or lost its store while it was sending"

// State is that of the first part that is not sent, or Sent if there is no such part.
func (e Entry) State() State {
	if part := e.next(); part != nil {
		return part.State
	}
	return Sent
}

// TextFree reports whether the next call may bring another text.
func (e Entry) TextFree() bool { return !e.fixed() }

// Unsettled reports whether the part may or may not be in Discord: it is Sending or Uncertain.
func (p Part) Unsettled() bool { return p.unsettled() }

// Abandoned reports whether nobody will record the outcome of the last attempt at the part, because its
// worker is gone or has run out of time. alive reports whether a worker may be running.
func (p Part) Abandoned(now time.Time, alive func(worker string) bool) bool {
	return !alive(p.Worker) || now.After(p.Deadline)
}

// MayArrive reports whether the last attempt at the part may still make a message in Discord. That can
// be so even if the part is abandoned: a request outlives its sender, and a frozen sender its deadline.
// A roll forgets a worker an hour after it has gone, so alive says nothing of a part older than that.
func (p Part) MayArrive(now time.Time, alive func(worker string) bool) bool {
	return p.unsettled() && now.Before(p.Deadline) || p.State == Sending && alive(p.Worker) && now.Sub(p.Deadline) < time.Hour
}
