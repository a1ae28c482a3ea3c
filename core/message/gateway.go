package message

import "context"

// Gateway tells of messages as they are written.
type Gateway interface {
	// Listen keeps a connection up, and outlasts every fault that may pass. It returns nil when ctx ends,
	// and an error only if connecting again cannot help. Only one Listen runs at a time.
	Listen(ctx context.Context, l Listener) error
}

// Listener receives what the gateway tells. Its functions may be nil. All but Click are called one at a time.
type Listener struct {
	// Guild, unless zero, adds the intents for guilds. Messages then come from all of the bot's guilds.
	Guild ID
	// Message gets messages in gateway order, the bot's own included. It may block.
	Message func(Message)
	// Edit gets a message that was changed, as it reads now, in order with Message. Pins and link previews count
	// as changes too, so see its Edited. A partial one has only ID, Channel, Edited, and perhaps Place and
	// Mentions, which is nil unless Discord sent the list. It may block.
	Edit func(m Message, partial bool)
	// Click gets a press of one of the bot's buttons at once, even while Message blocks. It must not block.
	Click func(Click)
	// Content asks for the text of guild messages that do not tag the bot, if the application may have it.
	Content bool
	// Up is called on READY, before any message of that session, or on RESUMED, after the missed ones.
	Up func(resumed bool)
	// Down is called when the link of an Up is lost, but not when the context ends.
	Down func(reason string)
}
