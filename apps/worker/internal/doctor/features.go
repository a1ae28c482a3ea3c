//go:build unix

package doctor

import (
	"cmp"
	"context"
	"fmt"

	"github.com/earshot-mcp/earshot/adapters/discord"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/inbox"
)

// withoutFeature says what is missed while each feature is off.
var withoutFeature = []struct {
	feature feature.Set
	effect  string
}{
	{feature.Media, "a message without text is not an event, and an agent cannot read files"},
	{feature.Followups, "in a guild only a message that tags the bot counts"},
}

func (r *Report) features(on feature.Set, path string) {
	check := r.check("features")
	if on != 0 {
		check.pass("on: %s", on)
	}
	for _, without := range withoutFeature {
		if !on.Has(without.feature) {
			check.note(fmt.Sprintf("%s is off, so %s", without.feature, without.effect),
				fmt.Sprintf("unless that is meant, add it to MCP_EVENTS_FEATURES in %s and in the server's settings", path))
		}
	}
}

// sameFeatures notes that another party does not have the features of the worker's settings.
func (r *Report) sameFeatures(ours feature.Set, party string, theirs feature.Set, fix string) {
	if ours != theirs {
		r.check("features").note(fmt.Sprintf("the worker's settings have %s, but %s has %s",
			cmp.Or(ours.String(), "none"), party, cmp.Or(theirs.String(), "none")), fix)
	}
}

// messageContent gives a note only, since followups works in part without the switch.
func (r *Report) messageContent(ctx context.Context, client *discord.Client, scope inbox.Scope) {
	if scope.Guild == 0 || !scope.Features.Has(feature.Followups) {
		return
	}
	check := r.check("message content")
	switch application, err := client.Application(ctx); {
	case err != nil:
		check.unanswered(err)
	case application.MessageContent:
		check.pass("the application has it, so followups works in full")
	default:
		check.note("the application lacks it, so followups hears a reply that pings the bot, but no other reply, tag of its role or talk in a thread",
			"turn on Message Content Intent on the Bot page of the developer portal, and restart the worker")
	}
}
