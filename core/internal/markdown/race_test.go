//go:build race

package markdown

// This package starts no goroutine, so the race detector only slows it. make test runs every seed once more without it.
func init() { percent = 2 }
