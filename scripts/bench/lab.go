package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/earshot-mcp/earshot/adapters/postgres/postgrestest"
	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

// lab is what all measures share: the binaries, a folder and a Postgres.
type lab struct {
	options
	root, dir string
	postgres  *postgrestest.Cluster
	entrants  []*entrant
	accounts  map[string]*tally // by contestant
}

// openLab returns a lab that must be closed, even with an error.
func openLab(ctx context.Context, o options) (l *lab, err error) {
	l = &lab{options: o, accounts: map[string]*tally{}}
	if l.root, err = launch.Root(); err != nil {
		return l, err
	}
	if l.dir, err = os.MkdirTemp("", "earshot"); err != nil {
		return l, err
	}
	return l, errors.Join(l.build(ctx, "apps/worker"), l.build(ctx, "apps/server"))
}

func (l *lab) build(ctx context.Context, folder string) error {
	return launch.Build(ctx, folder, l.binary(filepath.Base(folder)), "-ldflags=-s -w")
}

func (l *lab) binary(name string) string { return filepath.Join(l.dir, name) }

// database returns the URL of a new, empty database.
func (l *lab) database(ctx context.Context) (_ string, err error) {
	if l.postgres == nil {
		if l.postgres, err = postgrestest.Launch(); err != nil {
			return "", fmt.Errorf("start Postgres: %w", err)
		}
	}
	conn, err := pgx.Connect(ctx, l.postgres.URL)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	name := "bench_" + strings.ToLower(rand.Text())
	_, err = conn.Exec(ctx, "CREATE DATABASE "+name)
	return strings.Replace(l.postgres.URL, "/postgres?", "/"+name+"?", 1), err
}

// dismiss ends all entrants and adds up their events. It fails if Earshot has repeated or reordered one.
func (l *lab) dismiss() (err error) {
	for _, e := range l.entrants {
		t, fault := e.close()
		if l.accounts[e.name] == nil {
			l.accounts[e.name] = &tally{}
		}
		l.accounts[e.name].add(t)
		if err = errors.Join(err, fault); e.isEarshot() && t.repeated+t.reordered > 0 {
			err = errors.Join(err, fmt.Errorf("%s repeated %d events and reordered %d", e.name, t.repeated, t.reordered))
		}
	}
	l.entrants = nil
	return err
}

func (l *lab) close() {
	_ = l.dismiss() // only a measure that has failed leaves entrants
	if l.postgres != nil {
		l.postgres.Close()
	}
	_ = os.RemoveAll(l.dir)
}
