// Package event is the append-only log that subscribers read, with its cursors and its cleanup. It knows
// nothing of where events come from.
//
// [Open] a [Log] on a [Store], and record events with [Log.Append]. Describe each kind of event with a
// [Type]. Then give the log and the [Catalog] of types to core/subscription for webhooks, and to core/feed
// for push and poll.
//
// This package is for users of the library.
package event
