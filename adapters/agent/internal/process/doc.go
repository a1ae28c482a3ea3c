// Package process runs a shell script so that nothing it starts outlives the calling program. It needs Unix.
//
// A program that gets SIGKILL cannot clean up, so each script has a keeper: a second copy of the calling program,
// which this package's init turns aside before main runs. The keeper has a session of its own, is the script's
// parent, and reads a pipe from its caller. When that pipe closes, for whatever reason, the keeper sends SIGTERM to
// all that the script has started, and SIGKILL a second later. It exits as soon as there is nothing left to keep.
//
// On Linux the keeper is a subreaper, so a process stays below it however it detaches. macOS has no such thing. There
// the keeper reads the process table each second, and misses a process that both leaves its process group and loses
// its parent between two looks, as a classic daemon does. Other systems get only the script's own process group.
//
// This is no sandbox. Out of reach everywhere are a process of another user, one that a service such as Docker or a
// running tmux starts on the script's behalf, and, if the keeper itself gets SIGKILL, all but the script's own group.
// If the caller dies in the same instant, that group is missed too, though Linux still ends the shell itself.
package process
