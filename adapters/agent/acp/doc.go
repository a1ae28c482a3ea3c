// Package acp is a [runner.Agent] that speaks version 1 of the Agent Client Protocol to a program of the user's.
//
// Each conversation has a process of its own, so that ending one turn and all that it started disturbs no other.
// A process is started when a turn needs it, and takes up the conversation's session by resume or load. It is ended
// with a turn that is cut short, after 30 idle minutes, or when more than four are idle and it has been so the longest.
//
// The agents of [Known] are made to ask before they act, and get no prompt if that fails. The client offers no files
// and no terminal: an agent uses its own.
//
// This package is for users of the library. It works on Unix only.
package acp
