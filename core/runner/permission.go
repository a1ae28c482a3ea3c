package runner

import (
	"context"
	"errors"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/random"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	maxAsks     = 8 // open at once in one turn; further ones wait
	askLifetime = time.Hour
	// asideTimeout bounds a call that is made once, or that /stop has to wait for.
	asideTimeout = 5 * time.Second

	allowLabel, denyLabel, alwaysLabel = "Allow", "Deny", "Always allow"
)

// Why a permission was refused, as the reply says it.
const (
	deniedNote     = "You denied a permission, so that step was not taken."
	unansweredNote = "A request for permission got no answer, so it was denied."
	oversizeNote   = "A request for permission was too long to show whole, so it was denied. Ask for smaller steps."
	unaskableNote  = "A permission was denied because I could not ask you. That needs the `ask` feature and an open DM."
)

// Permit implements Watcher.
func (t *turn) Permit(ctx context.Context, request tool.Permission) Verdict {
	if !t.Chat || !t.join() {
		return Deny
	}
	defer t.helpers.Done()
	// The ask belongs to the turn, so it ends in the same instant, and also when the agent takes its request back.
	asking, cancel := clock.WithTimeout(t.ctx, t.Clock, askLifetime)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()

	verdict, denial := t.permit(asking, request)
	if ctx.Err() != nil || t.ctx.Err() != nil {
		return Deny
	}
	if verdict == Deny {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.denial = denial
	}
	return verdict
}

func (t *turn) join() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return false
	}
	t.helpers.Add(1)
	return true
}

func (t *turn) permit(ctx context.Context, request tool.Permission) (verdict Verdict, denial string) {
	question, fits := request.Question()
	if t.link != "" {
		question += "\nFor " + t.link
	}
	if !fits || utf8.RuneCountInString(question) > tool.MaxContent {
		return Deny, oversizeNote
	}
	ask := Ask{Content: question, Choices: []string{allowLabel, denyLabel}}
	if request.Always != "" {
		ask.Choices = append(ask.Choices, alwaysLabel)
	}
	select {
	case t.seats <- struct{}{}:
		defer func() { <-t.seats }()
	case <-ctx.Done():
		return Deny, unansweredNote
	}
	if !t.open(&ask) {
		return Deny, unansweredNote
	}

	receipt, err := t.await(ctx, ask)
	if receipt.Status == tool.Answered || receipt.Status == tool.Expired || t.withdraw(ask) {
		t.forget(ask)
	}
	switch {
	case refused(err):
		t.doWithout("asking for permission, which is therefore denied", err)
		return Deny, unaskableNote
	case err != nil || receipt.Status == tool.Expired:
		return Deny, unansweredNote
	case receipt.Status != tool.Answered:
		return Deny, unaskableNote
	case receipt.Choice == allowLabel:
		return Allow, ""
	case receipt.Choice == alwaysLabel && request.Always != "":
		return AlwaysAllow, ""
	}
	return Deny, deniedNote
}

// open stores an ask before it is sent, so that a restart can withdraw it.
func (t *turn) open(ask *Ask) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return false
	}
	ask.Key = "permission-" + random.Text(t.Random) // new each time, so that no old Allow answers it
	t.work.Asks = append(slices.Clip(t.work.Asks), *ask)
	t.shown.Fire()
	return t.store([]Mark{t.mark()})
}

// forget needs no commit, since withdrawing an ask that has ended changes nothing.
func (t *turn) forget(ask Ask) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.work.Asks = slices.DeleteFunc(slices.Clone(t.work.Asks), func(open Ask) bool { return open.Key == ask.Key })
	t.shown.Fire()
}

func (t *turn) await(ctx context.Context, ask Ask) (tool.Receipt, error) {
	const what = "ask for permission"
	// The call that sends the ask is not cut off, or the withdrawal could overtake it and leave its buttons.
	receipt, err := persist(ctx, t.runner, what, func(ctx context.Context) (tool.Receipt, error) {
		return t.sayAside(ctx, ask.request(0, askLifetime))
	})
	for err == nil && receipt.Status == tool.Pending {
		if receipt, err = t.say(ctx, what, ask.request(30*time.Second, askLifetime)); receipt.Status == tool.Pending {
			err = errors.Join(err, clock.Sleep(ctx, t.Clock, firstWait)) // in case the server did not wait
		}
	}
	return receipt, err
}

// withdraw tries once. An ask that stays in the Work is withdrawn before the reply is sent.
func (t *turn) withdraw(ask Ask) bool {
	_, err := t.sayAside(t.ctx, ask.withdrawal())
	return err == nil || refused(err)
}

func (t *turn) sayAside(ctx context.Context, request tool.SayRequest) (tool.Receipt, error) {
	ctx, cancel := clock.WithTimeout(context.WithoutCancel(ctx), t.Clock, asideTimeout)
	defer cancel()
	return t.Tools.Say(ctx, request)
}

// request names no event, so the ask goes to the author's DM.
func (a Ask) request(wait, lifetime time.Duration) tool.SayRequest {
	return tool.SayRequest{
		Kind: tool.Ask, Key: a.Key, Content: a.Content, Choices: a.Choices,
		WaitSeconds: new(wait.Seconds()), ExpiresSeconds: new(lifetime.Seconds()),
	}
}

func (a Ask) withdrawal() tool.SayRequest { return a.request(0, 0) }
