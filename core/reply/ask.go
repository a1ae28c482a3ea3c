package reply

import (
	"context"
	"errors"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/random"
	"github.com/earshot-mcp/earshot/core/internal/wake"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	// An ask's call stops waiting at waitCap and ends at askBudget, both of which count the time that sending took.
	waitCap   = 48 * time.Second
	askBudget = 52 * time.Second
	// clickPoll is how often a waiting call looks for a click that another worker has taken.
	clickPoll = 250 * time.Millisecond

	pendingHint = "Nobody has answered yet, which is no yes. Repeat the identical call to go on waiting."
)

// Terms is what makes a Draft an ask.
type Terms struct {
	Choices []string
	// Wait is how long this call waits for the outcome.
	Wait time.Duration
	// Lifetime is how long a new ask stays open. Zero withdraws the ask, and sends nothing.
	Lifetime time.Duration
}

// Ask sends a question with buttons, at most once under its key, and waits a while for the author's click.
// The outcome is decided in one commit, and every later call returns it.
func (l *Ledger) Ask(ctx context.Context, draft Draft, terms Terms) (tool.Receipt, error) {
	if err := l.checkEdits(); err != nil {
		return tool.Receipt{}, err
	}
	draft.Kind = tool.Ask
	fresh := l.entryOf(draft, maxPart-outcomeRoom(terms.Choices))
	expires := fresh.Created.Add(terms.Lifetime).Truncate(time.Millisecond)
	fresh.Ask, fresh.Due = Ask{Choices: terms.Choices, Token: random.Text(l.config.Random), Expires: expires}, expires

	call, cancel := clock.WithTimeout(ctx, l.config.Clock, fresh.Created.Add(askBudget).Sub(l.config.Clock.Now()))
	defer cancel()
	result, err := l.pose(call, fresh, terms)
	switch {
	case err == nil:
		return result.askReceipt(), nil
	case call.Err() != nil && ctx.Err() == nil:
		return tool.Receipt{}, tool.Refuse(tool.DiscordUnavailable, "Discord or the store is slow, and the question is not complete yet")
	}
	return tool.Receipt{}, err
}

func (l *Ledger) pose(ctx context.Context, fresh Entry, terms Terms) (delivery, error) {
	if terms.Lifetime == 0 {
		return l.withdraw(ctx, fresh)
	}
	// What is left unsent of an ask that has run out must stay so.
	if _, err := l.standing(ctx, fresh.Ref()); err != nil && !errors.Is(err, ErrNotFound) {
		return delivery{}, err
	}
	result, err := l.deliver(ctx, fresh, nil)
	if !result.repeated {
		l.dueChanged.Fire() // after an error too: the ask may be stored
	}
	if err != nil {
		return delivery{}, err
	}
	wait := min(terms.Wait, fresh.Created.Add(waitCap).Sub(l.config.Clock.Now()))
	result.entry, err = l.await(ctx, fresh.Ref(), l.config.Clock.Now().Add(wait))
	return result, err
}

// await returns an ask once it is no longer pending, the time is up, or the ledger closes.
func (l *Ledger) await(ctx context.Context, ref Ref, until time.Time) (Entry, error) {
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(l.open, stop)()
	for {
		decided := l.decided.Next()
		e, err := l.standing(ctx, ref)
		now := l.config.Clock.Now()
		if err != nil || e.Ask.Outcome != "" || e.State() != Sent || !now.Before(until) || l.open.Err() != nil {
			return e, err
		}
		rest := min(until.Sub(now), e.Ask.Expires.Sub(now))
		if l.shared() {
			rest = min(rest, clickPoll)
		}
		if wake.Await(waiting, l.config.Clock, rest, decided); ctx.Err() != nil {
			return Entry{}, ctx.Err()
		}
	}
}

// standing reads an entry. If it is an ask whose time is up, it ends it first.
func (l *Ledger) standing(ctx context.Context, ref Ref) (Entry, error) {
	e, err := l.read(ctx, ref)
	if err != nil || !e.overdue(l.config.Clock.Now()) {
		return e, err
	}
	return l.conclude(ctx, ref, func(e *Entry) error {
		if !e.overdue(l.config.Clock.Now()) {
			return errUnchanged
		}
		e.Ask.Outcome = Lapsed
		return nil
	})
}

func (e Entry) overdue(now time.Time) bool {
	return e.Kind == tool.Ask && e.Ask.Outcome == "" && !now.Before(e.Ask.Expires)
}

// withdraw ends a pending ask. One that was never made is not recorded.
func (l *Ledger) withdraw(ctx context.Context, fresh Entry) (delivery, error) {
	ended := false
	e, err := l.conclude(ctx, fresh.Ref(), func(e *Entry) error {
		switch {
		case e.content() != fresh.content():
			return fresh.changed()
		case e.Ask.Outcome != "":
			return errUnchanged
		}
		e.Ask.Outcome, e.Due, ended = Lapsed, l.config.Clock.Now(), true
		return nil
	})
	if errors.Is(err, ErrNotFound) {
		fresh.Ask.Outcome = Lapsed
		return delivery{entry: fresh}, nil
	}
	return delivery{entry: e, repeated: !ended}, err
}

// conclude is amend for a change that may give an ask its outcome, which others wait for.
func (l *Ledger) conclude(ctx context.Context, ref Ref, apply func(*Entry) error) (Entry, error) {
	defer l.dueChanged.Fire() // after an error too: the commit may have gone through
	defer l.decided.Fire()
	return l.amend(ctx, ref, apply)
}

func (d delivery) askReceipt() tool.Receipt {
	receipt, ask := d.receipt(), d.entry.Ask
	switch {
	case ask.Outcome == Chosen:
		receipt.Status, receipt.Choice = tool.Answered, ask.Choices[ask.Choice]
	case receipt.Status == tool.Failed: // the cause is worth more than the news that it has run out since
	case ask.Outcome == Lapsed:
		receipt.Status, receipt.Reason, receipt.RecoveryHint = tool.Expired, "", ""
	case receipt.Status == tool.Sent:
		receipt.Status, receipt.RecoveryHint = tool.Pending, pendingHint
	}
	return receipt
}
