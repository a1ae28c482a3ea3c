package backfill

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/message"
)

const (
	period = 5 * time.Minute
	// beat is the step in which a lane counts the time that it has run. A freeze of any length counts as one.
	beat = 20 * time.Second
	// noticeTime is how long a worker must run to notice a dead link, and some beats for those that it slept through.
	noticeTime = editDelay + 2*beat
)

// lane reads the history of one scope, a pass at a time.
type lane struct {
	Config
	scope string
	name  string // of its events
	place message.Place
	gate  *gate

	born    time.Time                // when this process stored the scope's first mark, if it did, on the local clock
	guessed bool                     // no answer of Discord has confirmed the time of that mark yet
	closed  map[message.ID]time.Time // since when conversations that still have a mark are closed to the bot
	direct  message.Channel          // the DM, once known
	start   atomic.Uint64            // the id up to which edits are ignored; see [lane.loadStart]
	reread  map[message.ID]search    // the conversations whose edits an incomplete pass has recovered

	directID atomic.Uint64 // of the DM, from its mark or from Discord; zero until then
	watched  time.Duration // how long the worker has run since the last complete pass, until that is enough
}

func (l *lane) begin(ctx context.Context) error {
	marks, err := l.Store.Marks(ctx, l.scope)
	if err == nil && len(marks) == 0 {
		l.born, l.guessed = l.Clock.Now(), true
		marks = []Mark{firstMark(l.Discord.Now())}
		err = l.Store.SaveMarks(ctx, l.scope, marks, nil)
	}
	if err != nil {
		return err
	}
	for _, mark := range marks {
		if l.place.Kind == message.Direct && mark.Conversation != 0 {
			l.directID.Store(uint64(mark.Conversation))
		}
	}
	return l.loadStart(ctx, marks)
}

// rest waits until a pass is due or needed, or ctx ends.
func (l *lane) rest(ctx context.Context, wait time.Duration, needed <-chan struct{}) {
	due, stop := clock.After(l.Clock, wait)
	defer stop()
	for resting := true; resting; {
		var beaten <-chan struct{}
		stopBeat := func() bool { return false }
		if l.watched < noticeTime {
			beaten, stopBeat = clock.After(l.Clock, beat)
		}
		resting = false
		select {
		case <-beaten:
			l.watched += beat
			resting = true
		case <-due:
		case <-needed:
		case <-ctx.Done():
		}
		stopBeat()
	}
}

func (l *lane) run(ctx context.Context) error {
	needed, wait := l.gate.needed.Next(), period
	if l.gate.now().behind {
		wait = 0
	}
	for failures := 0; ; {
		if l.rest(ctx, wait, needed); ctx.Err() != nil {
			return nil
		}

		needed = l.gate.needed.Next()
		since := l.gate.now()
		err := l.pass(ctx, since)
		switch fault, ofDiscord := errors.AsType[*message.Fault](err); {
		case ctx.Err() != nil:
			return nil
		case ofDiscord:
			wait = max(min(time.Second/2<<min(failures, 16), period), fault.Wait)
			failures++
			l.Logger.Warn("backfill incomplete", "error", err, "retry", wait)
		case err != nil:
			return err
		default:
			l.gate.openAll(since)
			clear(l.reread)
			l.watched = 0
			l.Logger.Debug("backfill complete", "outage", since.outage)
			// What was held during the pass has been served by it.
			if needed, wait, failures = l.gate.needed.Next(), period, 0; l.gate.now().behind {
				wait = 0
			}
		}
	}
}
