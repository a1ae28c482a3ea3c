package message

import (
	"errors"
	"fmt"
	"time"
)

// FaultKind says what a failed call may have done.
type FaultKind int

// The kinds of fault. Only after Uncertain can the call have had an effect.
const (
	Uncertain    FaultKind = iota // a 5xx, a redirect, a timeout, a broken link, an unreadable answer
	Unreached                     // no connection opened, or a 4xx that names no lasting cause, such as an edge block
	RateLimited                   // a 429, or a limit known to be in force, so that nothing was asked
	Unauthorized                  // Discord does not take the token
	Refused                       // a 4xx whose cause Discord names: asking again gives the same answer
)

// Fault is a failed call to Discord. It holds neither the token nor message text.
type Fault struct {
	Kind   FaultKind
	Status int           // the HTTP status, if there was an answer
	Code   int           // Discord's error code, if it gave one
	Wait   time.Duration // how long a limit lasts, or the pause after Unreached; zero if unknown
	Detail string        // what went wrong, if no code of Discord's says it
}

// FaultOf returns the Fault in err. An error that nobody classified counts as Uncertain.
func FaultOf(err error) *Fault {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault
	}
	return &Fault{Kind: Uncertain, Detail: err.Error()}
}

// Gone reports whether the message, the channel or the file that was asked for does not exist.
func (f *Fault) Gone() bool { return f.Kind == Refused && f.Status == 404 }

var refusals = map[int]string{
	10003:  "the channel no longer exists",
	20016:  "slow mode is on in the channel",
	40005:  "the files are larger than Discord allows there",
	50001:  "the bot has no access to the channel",
	50007:  "the user does not accept DMs from the bot",
	50013:  "the bot lacks a permission in the channel",
	50045:  "a file is larger than Discord allows there",
	50046:  "Discord does not take one of the files",
	50083:  "the thread is archived",
	50278:  "the bot shares no guild with the user, so it cannot DM them",
	160002: "the bot lacks the Read Message History permission in the channel",
	160005: "the thread is locked",
	200000: "AutoMod blocked the message",
	400001: "Discord has limited file uploads in the guild",
}

func (f *Fault) Error() string {
	switch {
	case refusals[f.Code] != "":
		return fmt.Sprintf("%s (Discord code %d)", refusals[f.Code], f.Code)
	case f.Kind == Refused && f.Status == 413:
		return "the message and its files are too large for Discord or a proxy (HTTP 413)"
	case f.Kind == RateLimited:
		return fmt.Sprintf("Discord's rate limit lasts another %s", f.Wait.Round(time.Millisecond))
	case f.Kind == Unauthorized:
		return "Discord refused the bot token"
	case f.Kind == Unreached && f.Status != 0:
		return fmt.Sprintf("the request was turned away with HTTP %d, probably by Discord's edge network or a proxy", f.Status)
	case f.Code != 0:
		return fmt.Sprintf("Discord answered HTTP %d with code %d", f.Status, f.Code)
	case f.Kind == Refused && f.Detail != "":
		return f.Detail
	case f.Detail != "":
		return "no usable answer from Discord: " + f.Detail
	default:
		return fmt.Sprintf("Discord answered HTTP %d", f.Status)
	}
}
