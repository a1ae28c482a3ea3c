package reply

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/message"
)

const (
	// Clicks in progress. Strangers have places of their own, so that they cannot take the author's.
	maxAuthorClicks   = 64
	maxStrangerClicks = 8

	// commitWithin is the age of a click at which it is acknowledged even though the store has not answered.
	// The rest of Discord's window is for the request, and for the error of our idea of Discord's time.
	commitWithin = 1500 * time.Millisecond
	// shortestTrip is the least time that an acknowledgement needs to reach Discord.
	shortestTrip = 100 * time.Millisecond
	// showWithin is how long the tender leaves it to a click's own goroutine to show the choice.
	showWithin = 5 * time.Second

	notYours  = "Only the person who was asked can answer this."
	notOpen   = "This question is no longer open, so your click counts for nothing."
	notStored = "Your answer may not have been saved. Please click again."
)

// Click takes the press of a button. It does not block, and no failure in it concerns anything else.
func (l *Ledger) Click(click message.Click) {
	now := l.config.Clock.Now()
	age := max(l.config.DiscordClock.Now().Sub(click.ID.Time()), 0)
	if l.checkEdits() != nil || l.config.Clicks == nil || age > message.ClickWindow-shortestTrip {
		return
	}
	if click.User != l.config.Author {
		l.spawnIn(l.strangerClicks, func(ctx context.Context) { l.acknowledge(ctx, click, message.ClickAnswer{Private: notYours}) })
		return
	}
	token, _, _ := strings.Cut(click.Button, ":")
	turn := l.clickTurns.join(token) // here, so that the first click is the first to commit
	if !l.spawnIn(l.authorClicks, func(ctx context.Context) { l.take(ctx, click, turn, now, commitWithin-age) }) {
		turn.leave()
	}
}

// spawnIn is spawn for a job that needs one of some places. With none free, the job is dropped.
func (l *Ledger) spawnIn(places chan struct{}, job func(context.Context)) (started bool) {
	select {
	case places <- struct{}{}:
	default:
		return false
	}
	started = l.spawn(func() {
		defer func() { <-places }()
		job(context.WithoutCancel(l.open)) // each step has a deadline, and a stop should not cost the author a click
	})
	if !started {
		<-places
	}
	return started
}

// take commits the author's click and then acknowledges it, unless that would be later than patience allows.
func (l *Ledger) take(ctx context.Context, click message.Click, turn *turn[string], at time.Time, patience time.Duration) {
	acknowledged := make(chan struct{})
	inTime := l.config.Clock.AfterFunc(max(patience, shortestTrip/2), func() {
		defer close(acknowledged)
		l.acknowledge(ctx, click, message.ClickAnswer{})
	})
	e, err := l.choose(ctx, click, turn, at)

	var answer message.ClickAnswer
	switch {
	case errors.Is(err, ErrNotFound):
		answer.Private = notOpen
	case err != nil:
		answer.Private = notStored
		l.config.Logger.Warn("cannot record a click", "error", err)
	default:
		answer.Revised = e.closedText()
	}
	shown := false
	if inTime() {
		shown = l.acknowledge(ctx, click, answer)
	} else {
		<-acknowledged
	}
	switch {
	case err != nil || e.Due.IsZero():
	case shown:
		_ = l.reschedule(ctx, e, time.Time{}) // or else the tender shows the choice once more
	default:
		l.tidySoon(e.Ref())
	}
}

// choose gives the ask that a button belongs to its outcome, unless it has one. It returns ErrNotFound for a button
// that belongs to none.
func (l *Ledger) choose(ctx context.Context, click message.Click, turn *turn[string], at time.Time) (Entry, error) {
	defer turn.leave()
	token, number, _ := strings.Cut(click.Button, ":")
	index, err := strconv.Atoi(number)
	if token == "" || err != nil || index < 0 {
		return Entry{}, ErrNotFound
	}
	ctx, cancel := clock.WithTimeout(ctx, l.config.Clock, storeBudget)
	defer cancel()
	if err := turn.wait(ctx); err != nil {
		return Entry{}, err
	}
	found, err := l.keyed.EntryOfToken(ctx, token)
	if err != nil {
		return Entry{}, err
	}
	proved := false
	e, err := l.conclude(ctx, found.Ref(), func(e *Entry) error {
		known := e.last().Message
		if e.Ask.Token != token || index >= len(e.Ask.Choices) || e.Channel != click.Channel || known != 0 && known != click.Message {
			return ErrNotFound
		}
		if proved = known == 0; proved {
			e.prove(click.Message)
		}
		switch {
		case e.overdue(at):
			e.Ask.Outcome = Lapsed
		case e.Ask.Outcome == "":
			e.Ask.Outcome, e.Ask.Choice = Chosen, index
		case !proved:
			return errUnchanged
		}
		e.Due = l.config.Clock.Now().Add(showWithin)
		return nil
	})
	if err == nil && proved && l.config.Settled != nil {
		l.config.Settled(e)
	}
	return e, err
}

// prove records that the last part is in Discord. So the parts before it were sent, whatever a restored store says.
func (e *Entry) prove(last message.ID) {
	for i := range e.Parts {
		if e.Parts[i].State != Sent {
			e.Parts[i].markSent(0, true)
		}
	}
	e.last().Message = last
}

// acknowledge tries once, since there is no time for more, and reports whether Discord took the answer.
func (l *Ledger) acknowledge(ctx context.Context, click message.Click, answer message.ClickAnswer) bool {
	ctx, cancel := clock.WithTimeout(ctx, l.config.Clock, message.ClickWindow)
	defer cancel()
	err := l.config.Clicks.AnswerClick(ctx, click, answer)
	if err != nil && click.User == l.config.Author {
		l.config.Logger.Warn("cannot acknowledge a click", "error", err)
	}
	return err == nil
}
