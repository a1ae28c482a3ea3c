/*
Package core explains Earshot's engine. It holds no code: the engine is the packages below it, which
need only the standard library.

The engine keeps events in a durable log and delivers them to subscribers as MCP Events. On top of
that, it turns Discord messages into events and lets an agent answer them. It makes four promises:

  - No silent loss. An event is delivered, or the subscriber is told that something is missing.
  - Order. A subscriber gets events in the order of the log, at least once, under stable ids.
  - No double reply. An event is answered at most once, whatever crashes.
  - No chosen destination. A reply goes to the conversation of the event that it names.

# Where to begin

  - To run all of Earshot's worker in your program, use [github.com/earshot-mcp/earshot/core/worker].
  - To serve events of your own, use [github.com/earshot-mcp/earshot/core/event] with
    [github.com/earshot-mcp/earshot/core/subscription] and [github.com/earshot-mcp/earshot/core/feed].
    They know nothing of Discord.
  - To receive events from any MCP Events server, use [github.com/earshot-mcp/earshot/core/client]
    through adapters/mcp/mcpclient.
  - To let an agent that knows nothing of Discord answer there, use
    [github.com/earshot-mcp/earshot/core/runner].

# The log

An event has an id, the name of its type, a time and a JSON object. You append it to the log:

	log, err := event.Open(ctx, event.Config{Store: store, Clock: clock.System{}, Random: rand.Reader})
	...
	err = log.Append(ctx, event.Event{ID: "note-1", Name: "note.created", Data: data})

When Append returns nil, the event is committed and the log's readers have been woken. Appending an id
that the log holds changes nothing. So derive the id from what happened, and append again whenever you
are unsure whether the first try worked.

There is one log for all types and all subscribers. An event is stored once, however many read it. A
full log refuses new events and evicts nothing. Only cleanup (package retention) removes entries, the
oldest first.

# Positions and cursors

The entries of a log have the positions 1, 2, 3 and so on, without holes. All that a reader must
remember is the last entry that it has handled.

A position alone cannot name that entry, because a store that is restored from a backup hands out
positions a second time. So each entry also has a random check, and each log a random id. A cursor is
the log's id, a position and its check, written as opaque text. Every delivered event carries the cursor
just after it, and a reader that presents that cursor goes on from there. If the cursor does not fit the
log any more, the reader is told that its replay is "truncated".

# Subscriptions

An event.Type describes one kind of event. Its Authorize decides who may subscribe with which arguments,
and its Match picks the events for those arguments. A server's types are its catalog.

A webhook subscription is a stored position in the log, with a type, arguments, a callback URL and a
signing secret. Before the subscription.Service accepts a new one, it posts a challenge that the callback
must echo. A subscription expires unless the subscriber refreshes it by subscribing again.

# Delivery

Nothing is delivered unless your program runs Deliver, and only one may run on a store at a time:

	service := subscription.NewService(subscription.Config{Log: log, Catalog: catalog, Store: store, ...})
	err = service.Deliver(ctx) // until ctx ends

Deliver runs one sender for each subscription. A sender repeats these steps:

 1. Read the entries after its position. If there are none, wait for an append.
 2. Sign the next matching event and post it.
 3. On a 2xx answer, move past the event. On a passing failure, wait and post the same event again.
 4. Now and then, save its position.

A sender has one request in flight, which keeps the order across retries. A slow subscriber delays
nobody else. Since the position is not saved after every event, a crash repeats up to 64 events, and a
receiver must drop repeats by their id. A clean stop repeats none.

# Gaps

Some losses cannot be avoided. The engine then tells the subscriber, by a gap envelope or by "truncated"
in a result. This happens when:

  - a receiver failed for so long that its sender gave the event up;
  - cleanup removed entries that the reader had not reached;
  - the source knows that it missed events, and recorded that with Log.AppendGap.

The cursor of a gap lies just after the loss, so the reader still gets everything that follows.

# Feeds

A reader without a public URL uses a feed: it polls, or holds a stream open. The feed.Service reads the
same log with the same catalog, but stores nothing about the reader. The reader keeps its own cursor, and
presents it when it comes back.

# The inbox

Package inbox is the source of Discord's events. It checks each message against an inbox.Scope, which
says whose DMs and which mentions count, and appends those that do. The event's id comes from the
message's id, so a message that is seen twice is recorded once.

The scope's features (package feature) admit more. Media admits a message without text, and lets an agent
read files. Followups admits a trusted person's replies to the bot, tags of its role and talk in a thread.
An event describes files and keeps a forward apart from the text, but holds no file's bytes and no URL.

Discord's gateway is fast, but misses messages during an outage. Package backfill therefore keeps a mark
in each conversation, and reads Discord's history forward from it. A mark moves only after what was read
is committed. What cannot be recovered becomes a gap.

An agent acts through a tool.Backend, by naming an event. The inbox looks up that event's conversation.
No request has a field for a channel, so the agent cannot choose where it speaks.

# The ledger

A store and Discord cannot commit together, so a crash can leave it unknown whether a reply was sent.
The reply.Ledger prefers a missing reply to a double one. For each part of a reply it:

 1. commits the part as "sending", which only one caller can do;
 2. makes one request to Discord;
 3. commits the outcome.

After a timeout or a crash between steps 1 and 3, the part is "uncertain". The ledger then looks for it
in Discord, but never sends it again by itself. Only an operator can allow another try. Calling Reply
again with the same text is therefore always safe.

# Ports

Core does no I/O. What it needs from outside is a small interface, called a port, that stands beside the
code that uses it: event.Store, subscription.Store, callback.Poster, message.Sender and others. Adapters
implement them. The comments on a port are its contract, and contracts/storetest checks a store against
them.

A store holds no rules. Where a decision must be atomic with a write, core passes a function, and the
store calls it inside its transaction. Limits and changes of state are thus written once for all stores.

Several workers can share a store that implements lease.Store. All of them answer requests, and the one
that holds the lease listens to Discord and delivers. The store refuses writes under a lease that is over.

# Time

Core takes the time and its timers from a clock.Clock, and its randomness from an io.Reader. Programs use
clock.System and crypto/rand.Reader. A test can pass its own, or run clock.System inside testing/synctest,
where an hour of retries takes no real time.

This package is for users of the library.
*/
package core
