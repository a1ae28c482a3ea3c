//go:build unix

package doctor

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/earshot-mcp/earshot/adapters/discord"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/reply"
)

// withoutFeature says what is missed while each feature is off.
var withoutFeature = []struct {
	feature feature.Set
	effect  string
}{
	{feature.Media, "a message without text is not an event, and an agent can neither read nor send files"},
	{feature.Followups, "in a guild only a message that tags the bot counts"},
	{feature.Updates, "an agent can send nothing about an event but its one reply"},
	{feature.Ask, "an agent cannot ask with buttons, and permission prompts stay at the terminal"},
	{feature.Notify, "an agent cannot write to you first"},
	{feature.Receipts, "Discord does not show whether an agent has a message"},
	{feature.Tables, "a Markdown table arrives as raw text"},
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

// keyedFeatures are those that need a store which keeps more than replies of text.
const keyedFeatures = feature.Media | feature.Updates | feature.Ask | feature.Notify

// keyedLedger gives a note only, since replies of text work without it.
func (r *Report) keyedLedger(on feature.Set, s reply.Store) {
	if _, keyed := s.(reply.KeyedStore); !keyed && on&keyedFeatures != 0 {
		r.check("features").note(
			fmt.Sprintf("the store keeps only replies of text, so all else that %s would send is refused", on&keyedFeatures),
			"implement reply.KeyedStore in the store, or take those out of MCP_EVENTS_FEATURES")
	}
}

// application checks the portal's settings on which a feature that is on depends.
func (r *Report) application(ctx context.Context, client *discord.Client, scope inbox.Scope) {
	application := sync.OnceValues(func() (discord.Application, error) { return client.Application(ctx) })
	if scope.Guild != 0 && scope.Features.Has(feature.Followups) {
		r.messageContent(application())
	}
	if scope.Features.Has(feature.Ask) {
		r.buttons(application())
	}
}

// messageContent gives a note only, since followups works in part without the switch.
func (r *Report) messageContent(application discord.Application, err error) {
	switch check := r.check("message content"); {
	case err != nil:
		check.unanswered(err)
	case application.MessageContent:
		check.pass("the application has it, so followups works in full")
	default:
		check.note("the application lacks it, so followups hears a reply that pings the bot, but no other reply, tag of its role or talk in a thread",
			"turn on Message Content Intent on the Bot page of the developer portal, and restart the worker")
	}
}

func (r *Report) buttons(application discord.Application, err error) {
	switch check := r.check("buttons"); {
	case err != nil:
		check.unanswered(err)
	case application.InteractionsEndpoint:
		check.note("the application has an Interactions Endpoint URL, so Discord sends clicks there, and no ask gets an answer",
			"clear that URL on the General Information page of the developer portal")
	default:
		check.pass("the application has no Interactions Endpoint URL, so clicks reach the worker")
	}
}
