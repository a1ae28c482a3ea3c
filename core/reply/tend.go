package reply

import (
	"context"
	"errors"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/internal/retry"
	"github.com/earshot-mcp/earshot/core/internal/wake"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	duePage   = 16   // entries in an ordinary look
	sweepPage = 1024 // entries in a sweep; any others wait until they are due
	// On a shared store nothing tells of what other workers make due, or leave undone when they die.
	sharedLook  = time.Second
	sharedSweep = 15 * time.Second
	// firstRecheck is the least time before another look at an entry that waits for something else. Each later
	// look doubles its age. They are only a net: whatever ends the wait tidies at once.
	firstRecheck = 5 * time.Minute
	// longestRetry is the longest rest after a failed edit, unless Discord asks for more.
	longestRetry = time.Minute
	// forever stands for a rest that only a signal ends.
	forever = 365 * 24 * time.Hour
)

// Tend does what falls due unasked, until ctx ends: it ends asks that have run out, takes the buttons from those
// that are over, and deletes the progress messages of answered events. One worker of a store should run it.
// All its work may be repeated, so a crash loses none.
func (l *Ledger) Tend(ctx context.Context) {
	if l.checkEdits() != nil {
		<-ctx.Done()
		return
	}
	var swept, looked time.Time
	for failures := 0; ctx.Err() == nil; {
		changed, now := l.dueChanged.Next(), l.config.Clock.Now()
		sweep := l.sweepAsked.Swap(false) || swept.IsZero() || l.shared() && now.Sub(swept) >= sharedSweep ||
			setBack(looked, now)
		looked = now
		rest, err := l.tendDue(ctx, sweep)
		switch {
		case err != nil:
			// No signal ends this rest, since a failed commit gives one itself.
			failures, swept = failures+1, time.Time{}
			_ = clock.Sleep(ctx, l.config.Clock, retry.Backoff(failures)) // the loop sees a stop
			continue
		case sweep:
			swept = now
		}
		if failures = 0; l.shared() {
			rest = min(rest, sharedLook)
		}
		wake.Await(ctx, l.config.Clock, rest, changed)
	}
}

// setBack reports whether the clock was set back between two readings, which puts off all that was due.
func setBack(earlier, now time.Time) bool {
	return now.Sub(earlier)-now.Round(0).Sub(earlier.Round(0)) > time.Second
}

// Wake says that another process, such as an operator's command, may have changed the ledger.
func (l *Ledger) Wake() {
	l.sweepAsked.Store(true)
	l.dueChanged.Fire()
	l.decided.Fire()
}

// tendDue tidies what is due, and returns how long to rest. A sweep takes entries before their time too, if what
// they waited for may have come unnoticed, or that time may come from a clock that was ahead.
func (l *Ledger) tendDue(ctx context.Context, sweep bool) (rest time.Duration, err error) {
	limit := duePage
	if sweep {
		limit = sweepPage
	}
	reading, cancel := clock.WithTimeout(ctx, l.config.Clock, storeBudget)
	entries, err := l.keyed.DueEntries(reading, limit)
	cancel()
	rest = forever
	for _, e := range entries {
		left := e.Due.Sub(l.config.Clock.Now())
		early := e.Kind == tool.Progress || e.Ask.Outcome == Lapsed || e.Ask.Outcome == Chosen && left > longestRetry
		if rest = min(rest, left); left <= 0 || sweep && early {
			err = errors.Join(err, l.tidy(ctx, e.Ref()))
		}
	}
	return rest, err
}

// tidyAfter starts the tidying that a commit has made possible. The reply and the progress message each look
// for the other after their own commit, so one of them finds both.
func (l *Ledger) tidyAfter(e Entry) {
	switch {
	case l.checkEdits() != nil:
	case e.Kind == tool.Progress, e.Key == "" && e.State() == Sent:
		l.tidySoon(progressRef(e.EventID))
	case e.Ask.Outcome != "":
		l.tidySoon(e.Ref())
	}
}

func (l *Ledger) tidySoon(ref Ref) {
	l.spawn(func() {
		if l.tidy(l.open, ref) != nil {
			l.Wake()
		}
	})
}

// tidy brings an entry's message up to date if it can, and moves the entry's Due. Its errors are the store's.
func (l *Ledger) tidy(ctx context.Context, ref Ref) error {
	turn := l.tidyTurns.join(ref)
	defer turn.leave()
	if err := turn.wait(ctx); err != nil {
		return err
	}
	e, err := l.standing(ctx, ref)
	if errors.Is(err, ErrNotFound) || err == nil && e.Due.IsZero() {
		return nil
	}
	over := e.Ask.Outcome != ""
	if err == nil && e.Kind == tool.Progress {
		over, err = l.replied(ctx, e.EventID)
	}
	if err != nil {
		return err
	}
	now := l.config.Clock.Now()
	switch last := e.last(); {
	case over && last.Message != 0:
		return l.reschedule(ctx, e, l.clear(ctx, e))
	case over && !last.unsettled():
		return l.reschedule(ctx, e, time.Time{})
	case now.Before(e.Due):
		return nil
	}
	return l.reschedule(ctx, e, now.Add(max(firstRecheck, now.Sub(e.Created))))
}

// clear deletes a progress message, or takes the buttons from an ask. It returns when to try again, or zero.
func (l *Ledger) clear(ctx context.Context, e Entry) (again time.Time) {
	ctx, cancel := clock.WithTimeout(ctx, l.config.Clock, sendBudget)
	defer cancel()
	var err error
	if e.Kind == tool.Progress {
		l.lines.drop(e.EventID)
		err = l.config.Editor.Delete(ctx, e.Channel, e.last().Message)
	} else {
		err = l.config.Editor.Edit(ctx, message.Revision{Channel: e.Channel, Message: e.last().Message, Text: e.closedText()})
	}
	if err != nil {
		fault := message.FaultOf(err)
		if fault.Kind != message.Refused {
			return l.config.Clock.Now().Add(max(fault.Wait, retry.Backoff(int(l.tidyFailures.Add(1)))))
		}
		if !fault.Gone() {
			l.config.Logger.Warn("cannot tidy a message", "kind", e.Kind, "event", e.EventID, "error", err)
		}
	}
	l.tidyFailures.Store(0)
	return time.Time{}
}

// reschedule sets an entry's Due, unless the entry has moved on since it was seen.
func (l *Ledger) reschedule(ctx context.Context, seen Entry, due time.Time) error {
	_, err := l.amend(ctx, seen.Ref(), func(e *Entry) error {
		if e.Due.IsZero() || e.Ask.Outcome != seen.Ask.Outcome || e.last().State != seen.last().State {
			return errUnchanged
		}
		e.Due = due
		return nil
	})
	if !due.IsZero() {
		l.dueChanged.Fire()
	}
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// checkEdits refuses unless the ledger has what asks and progress lines need.
func (l *Ledger) checkEdits() error {
	if l.keyed == nil {
		return notKeyed()
	}
	return need.Fields{"Editor": l.config.Editor != nil}.Check("reply.Config")
}

func (l *Ledger) shared() bool { return l.config.Alive != nil }

// spawn starts a job that Close waits for, unless the ledger is closed.
func (l *Ledger) spawn(job func()) (started bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open.Err() != nil {
		return false
	}
	l.busy.Go(job)
	return true
}
