package discord

import (
	"context"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/message"
)

// closeDisallowedIntent is how Discord answers an intent whose switch is off, or is turned off later.
const closeDisallowedIntent = 4014

// maxLookRetries is how often a failed look at the switch is repeated before an Identify.
const maxLookRetries = 2

// contentIntent is where a gateway stands with the Message Content intent.
type contentIntent struct {
	allowed bool // by the switch, at the latest look that succeeded
	asked   bool // by the latest Identify
	refused bool // by a close, and no session has come up since
	warned  bool // that it is lacking, and no session has had it since
}

// chooseContent decides whether the next Identify asks for Message Content. It looks at the switch even after
// a refusal, since REST follows the switch alone.
func (g *gateway) chooseContent(ctx context.Context) {
	g.content.asked = false
	if !g.listener.Content || g.listener.Guild == 0 {
		return
	}
	err := g.lookAtSwitch(ctx)
	switch {
	case ctx.Err() != nil || g.content.refused:
	case g.content.allowed:
		g.content.asked = true
	case err != nil:
		g.lackContent("the application could not be looked up: " + err.Error())
	default:
		g.lackContent("the switch is off")
	}
}

// lookAtSwitch tries a few times, because its answer holds for a session, which may last for weeks.
// It does not wait out a long limit: DMs and tags need no intent.
func (g *gateway) lookAtSwitch(ctx context.Context) error {
	for failures := 0; ; failures++ {
		application, err := g.Application(ctx)
		if err == nil {
			g.content.allowed = application.MessageContent
			return nil
		}
		fault := message.FaultOf(err)
		lasting := fault.Kind == message.Refused || fault.Kind == message.Unauthorized || fault.Wait > g.timing.handshake
		wait := max(fault.Wait, g.timing.firstBackoff<<failures)
		if lasting || failures == maxLookRetries || clock.Sleep(ctx, clock.System{}, wait) != nil {
			return err
		}
	}
}

// contentRefused makes the next session start without the intent, whatever the application's flags say.
func (g *gateway) contentRefused() {
	g.session, g.content.asked, g.content.refused = nil, false, true
	g.lackContent("Discord refused the intent")
}

// contentSettled notes that a session has come up.
func (g *gateway) contentSettled() {
	g.content.refused = false
	g.content.warned = g.content.warned && !g.content.asked
}

func (g *gateway) lackContent(reason string) {
	if !g.content.warned {
		g.content.warned = true
		g.log.Warn("gateway goes on without the text of guild messages that do not tag the bot", "reason", reason,
			"fix", "turn on Message Content Intent on the Bot page of the Developer Portal, then restart")
	}
}
