// Package runner lets an agent that knows nothing of Discord answer there. It holds the rules: what is run, in which
// order, and what is never run again. Events come from a [Journal], work goes to an [Agent], and all that is said goes
// through the [Tools] that any client has.
//
// Without [Config.Chat], messages run one at a time, and only an answer is sent. With it, each conversation has a
// queue and a session of its own, and a message takes these steps:
//
//  1. It waits in the journal and in its conversation's queue. A command such as /stop is obeyed at once instead.
//  2. If it had to wait, it is read again, with all that queued up behind it. What is answered or deleted is dropped.
//  3. The turn is committed as begun, and only then do its files come and the agent run.
//  4. The reply is committed, whether it is the answer or a line that says what went wrong.
//  5. The reply is sent, and the item is closed.
//
// A restart goes on from the last commit. A turn that had begun is never begun again: its reply says that it was
// interrupted. A reply that was stored is sent again with the same bytes, which the server takes for a repeat.
//
// This package is for users of the library.
package runner
