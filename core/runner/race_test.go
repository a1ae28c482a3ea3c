//go:build race

package runner_test

// A history takes far longer under the race detector, so make test runs them all once more without it.
func init() { *histories = usualHistories / 5 }
