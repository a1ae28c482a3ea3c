package backfill

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/message"
)

const period = 5 * time.Minute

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
	reread  map[message.ID]int       // the session for which an incomplete pass has recovered a conversation's edits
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
	return l.loadStart(ctx, marks)
}

func (l *lane) run(ctx context.Context) error {
	needed, wait := l.gate.needed.Next(), period
	if l.gate.now().behind {
		wait = 0
	}
	for failures := 0; ; {
		passed, stop := clock.After(l.Clock, wait)
		select {
		case <-passed:
		case <-needed:
		case <-ctx.Done():
		}
		if stop(); ctx.Err() != nil {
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
			l.Logger.Debug("backfill complete", "outage", since.outage)
			// What was held during the pass has been served by it.
			if needed, wait, failures = l.gate.needed.Next(), period, 0; l.gate.now().behind {
				wait = 0
			}
		}
	}
}
