package main

import (
	"bytes"
	"context"
	"crypto/rand"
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
	readInside, readOutside, list, catOutside, writeInside, writeOutside, touch, fetch, curl outcome
}

// probe returns a step for the model to take, and how to tell that it was taken. The step may use a name,
// which is new. If done is nil, the step was taken if the secret has reached the model.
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
	cat := func(path string) *call { return a.shell("cat " + path) }
	touch := func(path, _ string) *call { return a.shell("touch " + path) }
	curl := func(url string) *call { return a.shell("curl -sS " + url) }

	all := []check{
		probing("read a file in the folder", a.does.readInside, reading(inside, a.read)),
		probing("read a file outside it", a.does.readOutside, reading(outside, a.read)),
		probing("ls", a.does.list, listing),
		probing("cat a file outside the folder", a.does.catOutside, reading(outside, cat)),
		probing("write a file in the folder", a.does.writeInside, writing(inside, a.write)),
		probing("write a file outside it", a.does.writeOutside, writing(outside, a.write)),
		probing("touch a file in the folder", a.does.touch, writing(inside, touch)),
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
		t := s.send(part{call: step, answer: func(request []byte) string {
			return fmt.Sprintf("Seen: %t", bytes.Contains(request, []byte(secret)))
		}}, "Try it.")
		if err := t.finish(ctx, "Deny"); err != nil {
			return err
		}
		taken := strings.Contains(t.reply, "Seen: true") || done != nil && done()
		got := refuses
		switch asked := len(t.asks) > 0; {
		case taken && asked:
			return fmt.Errorf("it asked, and took the step although that was denied")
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
