package discord

import (
	"fmt"
	"net/http"
)

// FatalError is a refusal by Discord that connecting again cannot mend.
type FatalError struct {
	Code int // a gateway close code, or 401
}

const (
	newToken = "reset it on the Bot page of the Developer Portal, and set the new one"
	ownBot   = "give Earshot a bot of its own, in few guilds"
)

var fatalCodes = map[int]struct{ cause, fix string }{
	http.StatusUnauthorized: {"the bot token is not valid", newToken},

	4004: {"the bot token is not valid", newToken},
	4010: {"the shard is not valid, though Earshot asks for none", ownBot},
	4011: {"the bot is in so many guilds that it needs sharding", ownBot},
	4012: {"gateway version " + apiVersion + " is no longer served", "upgrade Earshot"},
	4013: {"the intents that Earshot asks for are not valid", "upgrade Earshot"},
	4014: {"the bot may not use an intent that Earshot asks for", "check the intents on the Bot page of the Developer Portal"},
}

// Error gives the cause and the fix.
func (e *FatalError) Error() string {
	known := fatalCodes[e.Code]
	return fmt.Sprintf("Discord refused the bot with code %d: %s; %s", e.Code, known.cause, known.fix)
}
