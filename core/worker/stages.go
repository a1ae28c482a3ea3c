package worker

import (
	"context"
	"errors"
	"slices"
)

// stage runs until its context ends, and returns early only if the worker cannot go on.
type stage func(context.Context) error

// untilDone is a stage that cannot fail.
func untilDone(run func(context.Context)) stage {
	return func(ctx context.Context) error {
		run(ctx)
		return nil
	}
}

// runStages runs all stages until ctx ends or one returns. It then stops them one at a time, the last
// first, so that each can still hand its work to those before it.
func runStages(ctx context.Context, stages ...stage) (err error) {
	running, halt := context.WithCancel(ctx)
	defer halt()
	stops := make([]func() error, len(stages))
	for i, run := range stages {
		own, cancel := context.WithCancel(context.WithoutCancel(ctx))
		result := make(chan error, 1)
		go func() {
			result <- run(own)
			halt()
		}()
		stops[i] = func() error {
			cancel()
			return <-result
		}
	}
	<-running.Done()
	for _, stop := range slices.Backward(stops) {
		err = errors.Join(err, stop())
	}
	return err
}
