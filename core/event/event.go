package event

import (
	"encoding/json"
	"time"
)

// Event is something that happened.
type Event struct {
	ID   string    // unique in the log: appending it again changes nothing
	Name string    // the name of its Type
	Time time.Time // when it happened
	// Source optionally names who caused the event, for quotas. Subscribers never see it.
	Source string
	Data   json.RawMessage // a JSON object
}

// Position numbers the entries of a log 1, 2, 3, … without holes. Cleanup never frees a number.
type Position int64

// Point is the place just after one entry. The zero Point is the start of a log.
type Point struct {
	Position Position
	// Check is random for each entry. A store restored from a backup hands out positions for a
	// second time, and the check tells those entries from the ones it has forgotten.
	Check int64
}

// Entry is an event, or a gap in the events of one name, at its place in the log.
type Entry struct {
	Point
	Event              // of a gap, only Name and Time are set
	Recorded time.Time // when it was appended
}

// IsGap reports whether the entry stands for events that could not be recorded.
func (e Entry) IsGap() bool { return e.ID == "" }

// Bounds describes a log at one moment.
type Bounds struct {
	LogID int64 // random, chosen when the store is made
	Floor Point // the last entry that cleanup removed
	Head  Point // the last entry; Floor if there is none
	// AgeFloor is the Time of the youngest event that cleanup removed. The ids of events up to that
	// time may have been forgotten.
	AgeFloor time.Time
	Events   int // how many entries are held, gaps aside
}
