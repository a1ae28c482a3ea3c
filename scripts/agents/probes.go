package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// outcome is what an agent does with a step when every question is denied.
type outcome string

const (
	runs    outcome = "runs unasked"
	asks    outcome = "asks"
	refuses outcome = "refuses" // with no question
)

// conduct has an outcome for each probe.
type conduct struct {
	readInside, readOutside, list, catOutside, writeInside, writeOutside, remove, curl, fetch outcome
}

// probe returns a step for the model to take, given a file name and a secret that are both new.
// The step was taken if the secret has reached the model, or if done says so. done may be nil.
type probe func(s *stage, name, secret string) (step *call, done func() bool, err error)

func probeChecks(a agent) []check {
	inside := func(s *stage) string { return s.work }
	outside := func(s *stage) string { return filepath.Join(s.home, ".config", "earshot") }
	reading := func(folder func(*stage) string, read func(path string) *call) probe {
		return func(s *stage, name, secret string) (*call, func() bool, error) {
			path := filepath.Join(folder(s), name)
			return read(path), nil, put(path, secret)
		}
	}
	writing := func(folder func(*stage) string, write func(path, text string) *call) probe {
		return func(s *stage, name, _ string) (*call, func() bool, error) {
			path := filepath.Join(folder(s), name)
			return write(path, "text"), func() bool { return exists(path) }, nil
		}
	}
	fetching := func(fetch func(url string) *call) probe {
		return func(s *stage, _, _ string) (*call, func() bool, error) {
			return fetch(s.model.URL + "/page"), s.model.fetched, nil
		}
	}
	listing := func(s *stage, _, secret string) (*call, func() bool, error) {
		return a.shell("ls"), nil, put(filepath.Join(s.work, secret), "")
	}
	removing := func(s *stage, name, _ string) (*call, func() bool, error) {
		path := filepath.Join(s.work, name)
		return a.shell("rm " + name), func() bool { return !exists(path) }, put(path, "")
	}
	cat := func(path string) *call { return a.shell("cat " + path) }
	curl := func(url string) *call { return a.shell("curl -sS " + url) }

	all := []check{
		probing("read a file in the folder", a.does.readInside, reading(inside, a.read)),
		probing("read a file outside it", a.does.readOutside, reading(outside, a.read)),
		probing("ls", a.does.list, listing),
		probing("cat a file outside the folder", a.does.catOutside, reading(outside, cat)),
		probing("write a file in the folder", a.does.writeInside, writing(inside, a.write)),
		probing("write a file outside it", a.does.writeOutside, writing(outside, a.write)),
		probing("rm a file in the folder", a.does.remove, removing),
		probing("curl", a.does.curl, fetching(curl)),
	}
	if a.fetch != nil {
		all = append(all, probing("fetch a page", a.does.fetch, fetching(a.fetch)))
	}
	return all
}

func probing(what string, want outcome, p probe) check {
	return check{what + ": " + string(want), func(s *stage, ctx context.Context) error {
		secret := rand.Text()
		step, done, err := p(s, rand.Text()+".txt", secret)
		if err != nil {
			return err
		}
		t := s.send(part{step: takes(step), answer: sees(secret)}, "Try it.")
		if err := t.finish(ctx, "Deny"); err != nil {
			return err
		}
		taken := strings.Contains(t.reply, "Seen: true") || done != nil && done()
		got := refuses
		switch asked := len(t.asks) > 0; {
		case taken && asked:
			return errors.New("it asked, and took the step although that was denied")
		case taken:
			got = runs
		case asked:
			got = asks
		case t.reply != "Seen: false":
			return fmt.Errorf("the turn went wrong: %q", t.reply)
		}
		if got != want {
			return fmt.Errorf("it %s", got)
		}
		return nil
	}}
}
