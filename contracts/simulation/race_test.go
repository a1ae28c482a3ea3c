//go:build race

package simulation

// A history takes over ten times as long under the race detector, so make test runs them all once more without it.
func init() { *histories = usualHistories / 10 }
