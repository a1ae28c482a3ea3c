// Package notify is `earshot notify`: a message to the author's DM, for cron and scripts.
package notify

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/earshot-mcp/earshot/adapters/socket"
	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 2 * time.Second
)

// Command is the command line of `earshot notify`.
type Command struct {
	Text    []string      `arg:"" optional:"" help:"The message. A lone - reads it from standard input."`
	File    []string      `placeholder:"FILE" type:"path" sep:"none" help:"Attach this file. May be repeated."`
	Key     *string       `placeholder:"KEY" help:"Names the message, so that a repeat sends nothing (default: random)."`
	Wait    time.Duration `default:"10s" help:"How long to keep trying while the worker or Discord is away."`
	EnvFile string        `placeholder:"FILE" help:"Settings file (default: worker.env in ~/.config/earshot)."`
}

// Help is the long help.
func (*Command) Help() string {
	return `It needs a running worker with the notify feature, and for files the media feature. ` +
		`It exits with 0 only if Discord has the message, and then prints nothing, unless the message is a repeat.

  earshot notify The backup is done
  df -h | earshot notify - --file report.pdf --key "disk-$(date +%F)"`
}

// Run sends the message.
func (c *Command) Run(ctx context.Context) error {
	to, err := findWorker(c.EnvFile)
	if err != nil {
		return program.Lasting(err)
	}
	request, err := c.request(ctx)
	if err != nil {
		return err
	}
	client := socket.NewClient(to.Socket, to.Owner).ExpectBot(to.bot)
	defer client.Close()
	// The worker knows best which features it has. A preview holds if either side asks for it.
	guarded := tool.Policy{Preview: to.policy.Preview, Features: feature.All()}.Guard(client)
	receipt, err := sayPatiently(ctx, guarded, request, c.Wait)
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("interrupted, and the message may still arrive; %s", safeRepeat(request))
	case err != nil:
		return to.explain(err, request)
	case receipt.Status != tool.Sent:
		return unsent(receipt)
	case receipt.Repeated && c.Key != nil: // with a random key, only this command can have sent it
		fmt.Println("Already sent under this key; nothing was sent again.")
	}
	return nil
}

func (c *Command) request(ctx context.Context) (r tool.SayRequest, err error) {
	r = tool.SayRequest{Kind: tool.Notify, Key: rand.Text()}
	if c.Key != nil { // an empty one is refused, since an unset shell variable must not turn repeats into doubles
		r.Key = *c.Key
	}
	if r.Files, err = readFiles(c.File); err != nil {
		return r, err
	}
	if r.Content, err = readText(ctx, c.Text, os.Stdin); err != nil {
		return r, err
	}
	if r.Content == "" && len(r.Files) == 0 {
		return r, errors.New("there is nothing to send; give a text, or - and a text on standard input, or --file")
	}
	return r, r.Validate()
}

// sayPatiently repeats the request after a passing fault. Its key keeps that from sending anything twice.
func sayPatiently(ctx context.Context, to tool.Backend, r tool.SayRequest, wait time.Duration) (tool.Receipt, error) {
	giveUp := time.Now().Add(wait)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		receipt, err := tool.Say(ctx, to, r)
		refusal, refused := errors.AsType[*tool.Refusal](err)
		left := time.Until(giveUp)
		if !refused || !refusal.Retriable || left <= 0 || clock.Sleep(ctx, clock.System{}, min(pause, left)) != nil {
			return receipt, err
		}
	}
}
