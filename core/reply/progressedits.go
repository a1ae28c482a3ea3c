package reply

import (
	"slices"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/retry"
	"github.com/earshot-mcp/earshot/core/message"
)

const (
	editPeriod   = 1500 * time.Millisecond // between two edits in one conversation
	maxLines     = 1024
	maxEditTries = 8 // of one text; a rate limit does not count
)

// lines holds the progress texts that wait for an edit. They are in memory only: a lost one is soon outdated anyway.
type lines struct {
	mu      sync.Mutex
	byEvent map[string]*line
	// queues has a key for each conversation whose editor runs.
	queues map[message.ID][]*line
}

// line is one progress message. It is remembered while a call or an editor holds it.
type line struct {
	eventID          string
	channel, message message.ID
	wanted           string // the latest text
	shown            string // or on its way there; empty if unknown
	holders          int
	queued           bool
	failures         int
}

// hold notes an event's latest text. It returns nil if there is no room.
func (ls *lines) hold(q Question, text string) *line {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ln := ls.byEvent[q.EventID]
	if ln == nil {
		if len(ls.byEvent) >= maxLines {
			return nil
		}
		ln = &line{eventID: q.EventID, channel: q.Channel}
		ls.byEvent[q.EventID] = ln
	}
	ln.wanted, ln.failures = text, 0
	ln.holders++
	return ln
}

func (ls *lines) release(ln *line) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ln.holders--; ln.holders == 0 {
		delete(ls.byEvent, ln.eventID)
	}
}

// place says which message shows the line, and with what text if it has just been created. It reports whether
// the caller must start the conversation's editor.
func (ls *lines) place(ln *line, id message.ID, created string) (start bool) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ln.message == 0 {
		ln.message, ln.shown = id, created
	}
	_, running := ls.queues[ln.channel]
	return ls.enqueue(ln) && !running
}

// enqueue needs the lock. The queue holds the line until the editor is done with it.
func (ls *lines) enqueue(ln *line) bool {
	if ln.queued || ln.wanted == "" || ln.wanted == ln.shown {
		return false
	}
	ln.queued = true
	ln.holders++
	ls.queues[ln.channel] = append(ls.queues[ln.channel], ln)
	return true
}

// next returns a conversation's next edit, and its line, which must be released. With nil the editor must end.
func (ls *lines) next(channel message.ID) (*line, message.Revision) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if len(ls.queues[channel]) == 0 {
		delete(ls.queues, channel)
		return nil, message.Revision{}
	}
	ln := ls.queues[channel][0]
	ls.queues[channel] = slices.Delete(ls.queues[channel], 0, 1)
	ln.queued, ln.shown = false, ln.wanted
	return ln, message.Revision{Channel: channel, Message: ln.message, Text: ln.wanted}
}

// failed queues the line again if that may help, and returns how long the conversation should rest.
func (ls *lines) failed(ln *line, fault *message.Fault) time.Duration {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ln.shown = ""; fault.Kind != message.RateLimited {
		ln.failures++
	}
	if fault.Kind != message.Refused && ln.failures < maxEditTries {
		ls.enqueue(ln)
	}
	return max(fault.Wait, retry.Backoff(ln.failures))
}

// drop gives up the text that waits for an event's message.
func (ls *lines) drop(eventID string) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ln := ls.byEvent[eventID]; ln != nil {
		ln.wanted = ""
	}
}

// editLines makes a conversation's edits, and rests after each. It ends when a rest has brought no new one.
func (l *Ledger) editLines(channel message.ID) {
	for {
		ln, revision := l.lines.next(channel)
		if ln == nil {
			return
		}
		var rest time.Duration
		if revision.Text != "" {
			rest = max(editPeriod, l.editLine(ln, revision))
		}
		l.lines.release(ln)
		if clock.Sleep(l.open, l.config.Clock, rest) != nil {
			return
		}
	}
}

func (l *Ledger) editLine(ln *line, revision message.Revision) (rest time.Duration) {
	ctx, cancel := clock.WithTimeout(l.open, l.config.Clock, sendBudget)
	defer cancel()
	err := l.config.Editor.Edit(ctx, revision)
	if err == nil {
		return 0
	}
	fault := message.FaultOf(err)
	if fault.Gone() {
		l.lines.drop(ln.eventID)
		l.noteDeleted(ln.eventID)
	}
	return l.lines.failed(ln, fault)
}

// noteDeleted spares later calls their edits. If the store fails, the next edit finds out again.
func (l *Ledger) noteDeleted(eventID string) {
	if replied, err := l.replied(l.open, eventID); replied || err != nil {
		return // the bot has deleted it itself
	}
	_, _ = l.amend(l.open, progressRef(eventID), func(e *Entry) error {
		e.last().State, e.last().Reason, e.Due = Failed, deletedLine, time.Time{}
		return nil
	})
}
