package main

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

type delivery struct {
	ID   string
	Body json.RawMessage
}

func (delivery) Kind() string { return "delivery" }

// openRiver makes a job of each event. One worker keeps them in order.
func openRiver(ctx context.Context, url string, post handler) (handler, error) {
	pool, err := pgxpool.New(ctx, url)
	if err != nil {
		return nil, err
	}
	driver := riverpgxv5.New(pool)
	migrator, err := rivermigrate.New(driver, nil)
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	if err != nil {
		return nil, err
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[delivery]) error {
		var compact bytes.Buffer // jsonb has added spaces
		if err := json.Compact(&compact, job.Args.Body); err != nil {
			return err
		}
		return post(ctx, job.Args.ID, compact.Bytes())
	}))
	client, err := river.NewClient(driver, &river.Config{
		Workers: workers, FetchCooldown: river.FetchCooldownMin, Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 1}},
	})
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, id string, body []byte) error {
		_, err := client.Insert(ctx, delivery{id, body}, nil)
		return err
	}, client.Start(ctx)
}
