// Package shell lets a shell command be the runner's agent, or its transcriber. It needs Unix.
//
// The command gets the prompt on standard input, and what it prints is the answer. Nothing that a person wrote
// becomes part of the command line or the environment.
//
// This package is for users of the library.
package shell
