package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/earshot-mcp/earshot/adapters/discord"
	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/message"
)

var errToken = errors.New("DISCORD_TOKEN was refused by Discord; reset it on the Bot page of the developer portal, and set the new one")

// maxMisdirected answers in a row that suggest a wrong address end the start. Fewer may be a proxy that is starting.
const maxMisdirected = 4

// connect returns a client once Discord has confirmed whose token it holds. It waits out an outage,
// since a machine often boots before its network is up.
func connect(ctx context.Context, c config.Config, logger *slog.Logger) (*discord.Client, error) {
	client, err := discord.New(discord.Config{Token: c.Token, APIURL: c.APIURL, Version: program.Version(), Logger: logger})
	if err != nil {
		return nil, program.Lasting(err)
	}
	misdirected := 0
	for wait := 250 * time.Millisecond; ; wait = min(2*wait, 30*time.Second) {
		me, err := client.Me(ctx)
		if err == nil {
			return client, program.Lasting(checkIdentity(me, c.Scope.Bot))
		}
		fault := message.FaultOf(err)
		misdirected++
		if !suggestsWrongAddress(fault) {
			misdirected = 0
		}
		switch {
		case fault.Kind == message.Unauthorized:
			return nil, program.Lasting(errToken)
		case fault.Kind == message.Refused || misdirected == maxMisdirected:
			return nil, fmt.Errorf("cannot learn whose token this is (check DISCORD_API_URL and any proxy): %w", err)
		case ctx.Err() == nil:
			logger.Warn("waiting for Discord", "error", err, "hint", "if this lasts, check the network, any proxy and DISCORD_API_URL")
		}
		if err := clock.Sleep(ctx, clock.System{}, max(wait, fault.Wait)); err != nil {
			return nil, err
		}
	}
}

// suggestsWrongAddress reports whether a request was turned away with a status that no edge block has.
func suggestsWrongAddress(fault *message.Fault) bool {
	switch fault.Status {
	case 0, http.StatusForbidden, http.StatusRequestTimeout, http.StatusTooEarly:
		return false
	default:
		return fault.Kind == message.Unreached
	}
}

func checkIdentity(me discord.User, expected message.ID) error {
	switch {
	case !me.Bot:
		return errors.New("DISCORD_TOKEN is not a bot's token; take it from the Bot page of the developer portal")
	case me.ID != expected:
		return fmt.Errorf("DISCORD_TOKEN belongs to bot %s, but DISCORD_EXPECTED_BOT_ID is %s; correct one of them", me.ID, expected)
	}
	return nil
}
