package discord

import "context"

// closeDisallowedIntent is how Discord answers an intent whose switch is off, or is turned off later.
const closeDisallowedIntent = 4014

// contentIntent is where a gateway stands with the Message Content intent.
type contentIntent struct {
	asked   bool // by the latest Identify
	refused bool // by a close, and no session has come up since
	warned  bool // that it is lacking, and no session has had it since
}

// chooseContent decides whether the next Identify asks for Message Content.
func (g *gateway) chooseContent(ctx context.Context) {
	g.content.asked = false
	if !g.listener.Content || g.listener.Guild == 0 || g.content.refused {
		return
	}
	application, err := g.Application(ctx)
	switch {
	case ctx.Err() != nil:
	case err != nil:
		g.lackContent("the application could not be looked up: " + err.Error())
	case !application.MessageContent:
		g.lackContent("the switch is off")
	default:
		g.content.asked = true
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
