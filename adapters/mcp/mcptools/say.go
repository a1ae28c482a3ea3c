package mcptools

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/sdk"
	"github.com/earshot-mcp/earshot/contracts/schema"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/tool"
)

// saying is a tool that sends. Its kind decides its schema, its feature and whether it takes files.
type saying struct {
	kind        tool.Kind
	name, title string
	dmsOnly     bool
	does        string // its first sentence is what a search shows
	rules       string
	// when tells a model that reads about another tool that this one exists.
	when string
}

const (
	inDoubt  = " If the status is needs_review, leave it to the owner and do not send the text by any other tool."
	oneReply = " An event takes one reply: repeating the identical call sends nothing twice, and other text is refused." + inDoubt
	sameKey  = " Give each new message a new key. To repeat a call, as after an error or a timeout, use the same key and arguments: " +
		"that sends nothing twice, while a new key would."
	keyRules = sameKey + " Other content under a used key is refused." + inDoubt + " Never try it again under a new key."

	withFiles = " Attach logs, diffs, images or long output as files."
)

var sayings = []saying{
	{
		kind: tool.Reply, name: "events_dm_reply", title: "Reply to a DM", dmsOnly: true,
		does: "Answer " + dmEvents + " as the bot, where it was written.", rules: oneReply,
	},
	{
		kind: tool.Reply, name: "events_message_reply", title: "Reply to a message",
		does: "Answer " + allEvents + " as the bot, where it was written.", rules: oneReply,
	},
	{
		kind: tool.Progress, name: "events_message_progress", title: "Show progress",
		does: "Show progress on an event while you work, as one status line that each call updates in place. " +
			"Use it when the work takes more than a few seconds, and at each new step: it does not spend the reply, and alerts nobody. " +
			"Each call also shows typing for a minute; without content it does only that.",
		rules: " Call it as often as you like: the latest text wins. The line is deleted once the reply is sent, " +
			"so put nothing there that must last, and always end with the reply.",
		when: " Never spend the reply on saying that you are working: show that with events_message_progress.",
	},
	{
		kind: tool.Post, name: "events_message_post", title: "Post one more message",
		does: "Post one more message in the conversation of an event, before or after its reply. " +
			"Use it for what should stay and be noticed: an early finding, a follow-up, a correction. It is not the answer: " +
			"the event still needs its reply. For a passing status use events_message_progress. An event takes 50 posts.",
		rules: keyRules,
		when:  " To say more before or after the reply, use events_message_post.",
	},
	{
		kind: tool.Ask, name: "events_message_ask", title: "Ask with buttons",
		does: "Ask the owner a question with buttons, and wait for the choice or approval. " +
			"Use it before a step that is risky or hard to undo, or to choose among a few options. It does not spend the reply. " +
			"With event_id it appears in that conversation, and otherwise in the owner's DM. Only the owner can answer.",
		rules: " While the status is pending, repeat the call with the same key, content and choices: that waits again, and asks nothing twice. " +
			"Only the status answered has a choice. Pending, expired, failed and needs_review are never a yes. " +
			"Each new decision needs a new key, since a used one returns its old answer.",
		when: " For a decision or an approval, use events_message_ask; only its status answered is an answer.",
	},
	{
		kind: tool.Notify, name: "events_dm_notify", title: "Notify the owner",
		does: "Notify the owner by a DM that answers no event, as when a build has finished or something needs attention. " +
			"It alerts their phone, so send only what they would want to know now: 60 an hour at most. " +
			"To answer an event use its reply tool instead.",
		rules: keyRules,
		when:  " To tell the owner something that answers no event, use events_dm_notify.",
	},
}

// otherWays names the tools beside the reply that are on.
func otherWays(features feature.Set) (text string) {
	for _, s := range sayings {
		if features.Has(s.kind.Feature()) {
			text += s.when
		}
	}
	return text
}

func sayTools(config Config) (entries []entry) {
	uploads := uploads{folders: config.Folders, room: sdk.NewSeats(maxRead)}
	for _, s := range sayings {
		backend := config.Backend
		if s.dmsOnly {
			backend = tool.DMsOnly(backend)
		}
		entries = append(entries, entry{Tool: s.tool(config.Features), run: say(s.kind, backend, uploads), off: !config.Features.Has(s.kind.Feature())})
	}
	return entries
}

func (s saying) tool(features feature.Set) *mcp.Tool {
	description, input, output := s.does, schema.SayInput(s.kind), schema.SayOutput()
	if features.Has(feature.Media) && s.kind.TakesFiles() {
		description, input = description+withFiles, schema.WithFiles(input)
	}
	description += s.rules
	if s.kind == tool.Reply {
		description, output = description+otherWays(features), schema.ReplyOutput()
	}
	return &mcp.Tool{
		Name: s.name, Title: s.title, Description: description + textIsData + guestRule,
		Annotations: annotations(false), InputSchema: input, OutputSchema: output,
	}
}

func say(kind tool.Kind, backend tool.Backend, uploads uploads) action {
	var input struct{ Properties map[string]json.RawMessage }
	_ = json.Unmarshal(schema.SayInput(kind), &input) // it is compiled in
	names := slices.Collect(maps.Keys(input.Properties))
	return func(ctx context.Context, arguments json.RawMessage) (*mcp.CallToolResult, error) {
		fields, err := members(arguments)
		if err != nil {
			return nil, err
		}
		request, err := pick[tool.SayRequest](fields, names...)
		if err != nil {
			return nil, err
		}
		request.Kind = kind
		// Files are looked at even where the schema has none, or the message would go out without them.
		release, err := uploads.attach(ctx, backend, &request, fields["files"])
		if err != nil {
			return nil, err
		}
		defer release()
		receipt, err := tool.Say(ctx, backend, request)
		if err != nil {
			return nil, err
		}
		return resultOf(receipt)
	}
}
