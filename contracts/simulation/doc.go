// Package simulation drives the real worker, alone or two on a shared store, through seeded histories of
// messages, faults, freezes and crashes on a fake clock, and checks each against the four promises.
// Its agent replies, posts, asks and notifies, and its people click. It holds only tests.
//
// A failure names its seed. To replay that history with a trace:
//
//	go test ./contracts/simulation -run Histories -v -seed 42
//
// The flag -histories sets how many seeds are run, and -from the first of them. make simulate does a long run.
package simulation
