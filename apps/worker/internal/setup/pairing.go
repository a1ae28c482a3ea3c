//go:build unix

package setup

import (
	"context"
	"errors"
	"time"

	"github.com/earshot-mcp/earshot/apps/worker/internal/admin"
	"github.com/earshot-mcp/earshot/core/message"
)

const (
	acknowledgement = "Paired. Finish setup in your terminal, and write to me once Earshot is running."
	pairingPatience = 10 * time.Second // for the acknowledgement, which setup can do without
)

// acknowledge tells the user in Discord that the code has arrived.
func (b bot) acknowledge(ctx context.Context, c *console, code message.Message) {
	ctx, cancel := context.WithTimeout(ctx, pairingPatience)
	defer cancel()
	_, err := b.client.Send(ctx, message.Outgoing{Channel: code.Channel, Answers: code.ID, Text: acknowledgement})
	if err != nil {
		c.say("Note: the bot could not confirm that in Discord (%v). Setup goes on.", err)
	}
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
