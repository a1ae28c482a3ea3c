// Package folders keeps the files that go to an agent and come from it, in the agent's working folder. It needs Unix.
//
//	.earshot/.gitignore
//	.earshot/turn-NAME/files    the message's attachments
//	.earshot/turn-NAME/outbox   what goes with the reply
//
// The agent can change all of it at any time, so each call finds its way anew and follows no link.
//
// This package is for users of the library.
package folders
