package inbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/internal/retry"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	lookupAttempts = 7     // about 13 s
	unknownChannel = 10003 // Discord's code
)

// question is what must be found out before a message can be judged. It is worded for the log.
type question string

const (
	whatPlace  question = "where a message was written"
	whatQuote  question = "whom a message answers"
	whatThread question = "whether a message is in a thread"
	whatText   question = "what a message says"
)

// findings is what an inquiry has learned that a message has no field for.
type findings struct {
	fetched     bool // it is as REST shows it, so fetching it would add nothing
	threadKnown bool
	followsUp   bool // it is in a thread, within a day after a trusted person's event there
}

// errNoAnswer says that Discord would not answer a question, and that asking is over.
var errNoAnswer = errors.New("no answer from Discord")

// inquiry does the I/O that the verdict on one message needs.
type inquiry struct {
	*Inbox
	Arrival
	fromHistory bool
	byGuest     bool // a guest's edit gets one try, since later messages wait for it
	found       findings
}

// settle answers questions until there is a verdict. If Discord cannot say, the reason stays unsettled;
// the message may have been an event, so subscribers get a gap.
func (q *inquiry) settle(ctx context.Context) (verdict, error) {
	q.found.fetched = q.fromHistory
	for {
		v := q.config.Scope.judgeArrival(q.Arrival, q.found)
		var err error
		switch v.open {
		case whatPlace:
			err = q.findPlace(ctx)
		case whatQuote:
			err = q.findQuote(ctx)
		case whatThread:
			err = q.findThread(ctx)
		case whatText:
			err = q.findText(ctx)
		default:
			return v, nil
		}
		if errors.Is(err, errNoAnswer) {
			return v, q.reportGap(ctx)
		}
		if err != nil {
			return v, err
		}
	}
}

func (q *inquiry) findPlace(ctx context.Context) error {
	if err := (need.Fields{"Locator": q.config.Locator != nil}).Check("inbox.Config"); err != nil {
		return err
	}
	err := q.ask(ctx, whatPlace, func() error {
		place, err := q.config.Locator.Place(ctx, q.Channel)
		if err == nil {
			q.Place = place
		}
		return err
	})
	if err == nil && q.Place.Kind == 0 {
		return errNoAnswer
	}
	return err
}

func (q *inquiry) findQuote(ctx context.Context) (err error) {
	q.Quoted, err = q.fetch(ctx, whatQuote, cmp.Or(q.Reference.Channel, q.Channel), q.Reference.Message)
	q.QuotedGone = err == nil && q.Quoted == nil
	return err
}

// findText reads a message that came blanked or in part. REST needs only the application's switch for
// Message Content, so it may show what the session did not.
func (q *inquiry) findText(ctx context.Context) error {
	whole, err := q.fetch(ctx, whatText, q.Channel, q.ID)
	if whole != nil {
		whole.Place, whole.Venue = q.Place, q.Venue
		if whole.Quoted == nil && !q.Partial {
			whole.Quoted, whole.QuotedGone = q.Quoted, q.QuotedGone
		}
		q.Message, q.Partial = *whole, false
	}
	q.found.fetched = true
	return err
}

func (q *inquiry) findThread(ctx context.Context) error {
	within, err := q.withinSpan(ctx, q.Channel, q.ID, q.ID)
	if err == nil && within && q.Venue == 0 {
		err = q.findVenue(ctx)
	}
	q.found.threadKnown, q.found.followsUp = true, within && q.Venue == message.InThread
	return err
}

func (q *inquiry) findVenue(ctx context.Context) error {
	if q.Venue = q.threads.venue(q.Channel); q.Venue != 0 {
		return nil
	}
	return q.ask(ctx, whatThread, func() (err error) {
		if q.Venue, err = q.config.Venues.Venue(ctx, q.Channel); err == nil {
			q.threads.learn(q.Channel, q.Venue)
		}
		return err
	})
}

// fetch returns a message, or nil if it has been deleted. If its whole conversation has, nobody withdrew the message,
// so that is a refusal.
func (q *inquiry) fetch(ctx context.Context, about question, channel, id message.ID) (found *message.Message, err error) {
	err = q.ask(ctx, about, func() error {
		m, err := q.config.Fetcher.Message(ctx, channel, id)
		if err == nil {
			found = &m
		} else if fault := message.FaultOf(err); fault.Gone() && fault.Code != unknownChannel {
			return nil
		}
		return err
	})
	return found, err
}

// ask repeats a call for a live message, which comes only once. For one from history it returns a fault
// that may pass, since the next pass brings the message again.
func (q *inquiry) ask(ctx context.Context, about question, call func() error) error {
	for n := 1; ; n++ {
		err := call()
		if err == nil {
			return nil
		}
		fault := message.FaultOf(err)
		if fault.Kind == message.Refused || n == lookupAttempts || q.byGuest {
			q.config.Logger.Warn("cannot tell "+string(about), "message", q.ID, "channel", q.Channel, "error", err)
			return errNoAnswer
		}
		if q.fromHistory && about != whatPlace { // a pass always knows the place
			return fmt.Errorf("find %s: %w", about, fault)
		}
		if err := clock.Sleep(ctx, q.config.Clock, retry.Backoff(n)); err != nil {
			return fmt.Errorf("find %s: %w", about, err)
		}
	}
}

// reportGap tells the subscribers of each event type that the message could have had.
func (q *inquiry) reportGap(ctx context.Context) (err error) {
	scope := q.config.Scope
	if q.Place.Kind != message.InGuild && (q.Partial || scope.judgeDM(q.Message) == "") {
		err = q.Gap(ctx, tool.DMEvent)
	}
	if q.Place.Kind != message.Direct && scope.Guild != 0 && (q.Partial || scope.mayCountInGuild(q.Message)) {
		err = errors.Join(err, q.Gap(ctx, tool.MentionEvent))
	}
	return err
}
