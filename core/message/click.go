package message

import (
	"context"
	"time"
)

// ClickWindow is how long Discord waits for the answer to a click, from the time in its id.
const ClickWindow = 3 * time.Second

// Click says that somebody pressed a button. Anyone who sees a button can.
type Click struct {
	ID               ID
	Token            string // lets anybody answer the click, so it is never stored or logged
	Channel, Message ID
	User             ID
	Button           string
}

// ClickAnswer is what the person who clicked gets to see. With neither field set, the click is only
// acknowledged. It pings nobody.
type ClickAnswer struct {
	// Revised is the new text of the button's message, which loses its buttons.
	Revised string
	// Private is a line that nobody else sees.
	Private string
}

// ClickAnswerer answers a click, once and within [ClickWindow]. Errors are a *Fault, and never say
// anything about the bot's token.
type ClickAnswerer interface {
	AnswerClick(ctx context.Context, click Click, answer ClickAnswer) error
}
