//go:build unix

package setup

import (
	"context"
	"errors"
	"time"

	"github.com/earshot-mcp/earshot/apps/worker/internal/admin"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/store"
	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	acknowledgement = "Paired. Finish setup in your terminal, and write to me once Earshot is running."
	// pairingPatience bounds each of the steps that follow the code, since setup can do without them.
	pairingPatience = 10 * time.Second
	// startMargin is how far before its start a new store's history can begin: Discord tells the time in seconds.
	startMargin = 2 * time.Second
)

// pairing is the DM that held the code. It is a DM from the author like any other, so a worker would record it,
// and the runner would give it to the agent. The zero value says that no code was sent.
type pairing struct {
	channel message.ID
	last    message.ID // the code, or the acknowledgement after it
	heard   time.Time
}

// acknowledge tells the user in Discord that the code has arrived.
func (b bot) acknowledge(ctx context.Context, c *console, code message.Message) pairing {
	ctx, cancel := context.WithTimeout(ctx, pairingPatience)
	defer cancel()
	sent, err := b.client.Send(ctx, message.Outgoing{Channel: code.Channel, Answers: code.ID, Text: acknowledgement})
	if err != nil {
		c.say("Note: the bot could not confirm that in Discord (%v). Setup goes on.", err)
	}
	return pairing{code.Channel, max(code.ID, sent), time.Now()}
}

func (f folder) workerRuns(ctx context.Context) bool {
	_, err := admin.Ask(ctx, f.worker.values[stateDir])
	return err == nil
}

// awaitStoppedWorker keeps a running worker from hearing the code.
func (f folder) awaitStoppedWorker(ctx context.Context, c *console) error {
	const problem = "the worker is running, and would pass the code on to the agent"
	for f.workerRuns(ctx) {
		if !c.interactive {
			return errors.New(problem + "; stop it first, or give your user id with --author")
		}
		c.say("Note: %s.", problem)
		if answer, err := c.ask(ctx, "Stop it and press Enter, or type y to go on anyway: "); err != nil || isYes(answer) {
			return err
		}
	}
	return nil
}

// hide keeps the next worker from finding the code in the DM's history. A store that has followed this DM before
// reads on from its mark, so that is moved. Any other begins at the worker's start, which must not come too soon.
func (p pairing) hide(ctx context.Context, c *console, source config.Source) {
	if p.channel == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, pairingPatience)
	defer cancel()
	if err := p.moveMark(ctx, c, source); err != nil && !errors.Is(err, store.ErrMissing) {
		c.say("Note: the agent may get the code as a message, since the store could not be told of it: %v", err)
	}
	_ = clock.Sleep(ctx, clock.System{}, time.Until(p.heard.Add(startMargin))) // the files are written already
}

func (p pairing) moveMark(ctx context.Context, c *console, source config.Source) error {
	settings, err := config.LoadOffline(source)
	if err != nil {
		return err
	}
	s, err := store.OpenBesideWorker(ctx, settings)
	if err != nil {
		return err
	}
	defer func() { _ = store.Close(s) }()
	scope := backfill.ScopeOf(settings.Scope, tool.DMEvent)
	if marks, err := s.Marks(ctx, scope); err != nil || len(marks) == 0 {
		return err
	}
	c.say("Note: DMs that you sent before the code, while Earshot was stopped, will not reach the agent.")
	return s.SaveMarks(ctx, scope, []backfill.Mark{{Conversation: p.channel, Last: p.last, Confirmed: p.last.Time()}}, nil)
}
