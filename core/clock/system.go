package clock

import "time"

// System is the real clock, for programs to pass in. Inside a testing/synctest bubble it is a fake one.
type System struct{}

// Now returns the current time.
func (System) Now() time.Time { return time.Now() }

// AfterFunc implements [Clock].
func (System) AfterFunc(d time.Duration, f func()) func() bool { return time.AfterFunc(d, f).Stop }
