// Package notify is `earshot notify`: a message to the author's DM, for cron and scripts.
package notify

import (
	"context"
	"errors"
)

// Command is the command line of `earshot notify`.
type Command struct {
	Text []string `arg:"" optional:"" help:"The message. A lone - reads it from standard input."`
	File []string `placeholder:"FILE" sep:"none" help:"Attach this file. May be repeated."`
	Key  string   `help:"Names the message, so that a repeat sends nothing. Random by default."`
}

// Run sends the message.
func (*Command) Run(context.Context) error { return errors.New("notify is not built yet") }
