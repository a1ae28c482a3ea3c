package simulation

import (
	"errors"
	"slices"
	"time"

	health "github.com/earshot-mcp/earshot/core/report"
)

var errNoRoom = health.Classed(health.NoRoom, errors.New("the disk is full"))

// writes are the first words of the labels of the calls that a full disk refuses.
var writes = []string{"Append", "Prune", "SaveMarks", "ChangeSubscriptions", "UpdateReply", "UpdateEntry", "UpdateDocument"}

// maybeFillDisk makes the store refuse writes for a while, in about one history in five.
func (w *world) maybeFillDisk() {
	if r := w.dice("disk"); r.IntN(5*steps) == 0 {
		w.fullUntil = w.trouble(upTo(r, pick(r, time.Second, 20*time.Second, 3*time.Minute)))
		w.note("the disk is full for %s", time.Until(w.fullUntil))
	}
}

// refuses reports whether a call fails for lack of room.
func (w *world) refuses(label string) bool {
	if !time.Now().Before(w.fullUntil) {
		return false
	}
	refused := slices.Contains(writes, verb(label))
	if refused {
		w.count("write refused")
	}
	return refused
}
