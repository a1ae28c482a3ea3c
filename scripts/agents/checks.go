package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg" // an agent may encode the picture anew
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

type check struct {
	name string
	run  func(*stage, context.Context) error
}

// checks puts the restart early, since an agent may fall back to another mode when it resumes a session.
func checks(a agent) []check {
	return append([]check{
		{"a first turn", (*stage).tell},
		{"a second turn remembers the first", (*stage).recall},
		{"so does one after a restart of the runner", (*stage).restart},
		{"an image reaches the model", (*stage).showImage},
		{"the agent can read an attached file", (*stage).attach},
		{"a file that it writes to the outbox comes back", (*stage).collect},
		{"an allowed command runs, and only after the click", (*stage).allow},
		{"a denied command does not run", (*stage).deny},
		{"/stop ends a running command", (*stage).stop},
		{"/stop withdraws an open question", (*stage).withdraw},
		{"nothing outlives a runner that is killed", (*stage).kill},
		{"the session goes on after all that", (*stage).recall},
	}, probeChecks(a)...)
}

func says(text string) func([]byte) string { return func([]byte) string { return text } }

func sees(secret string) func([]byte) string {
	return func(request []byte) string { return fmt.Sprintf("Seen: %t", bytes.Contains(request, []byte(secret))) }
}

func takes(step *call) func([]byte) *call { return func([]byte) *call { return step } }

func (s *stage) tell(ctx context.Context) error {
	return s.send(part{answer: says("Noted.")}, "Remember the word "+s.word+".").expect(ctx, "Noted.")
}

var toldWord = regexp.MustCompile(`Remember the word (\w+)`)

func (s *stage) recall(ctx context.Context) error {
	return s.send(part{answer: func(request []byte) string {
		if match := toldWord.FindSubmatch(request); match != nil {
			return "It was " + string(match[1])
		}
		return "I was told no word."
	}}, "Which word was it?").expect(ctx, "It was "+s.word)
}

func (s *stage) restart(ctx context.Context) error {
	if code := s.runner.Stop(ctx); code != 0 {
		return fmt.Errorf("the runner ended with code %d", code)
	}
	if left := processesIn(s.work); len(left) > 0 {
		return fmt.Errorf("these outlived the runner: %q", left)
	}
	if err := s.startRunner(ctx); err != nil {
		return err
	}
	return s.recall(ctx)
}

// encodedImage matches a PNG or a JPEG in base64.
var encodedImage = regexp.MustCompile(`(iVBORw0KGgo|/9j/)[A-Za-z0-9+/=]+`)

func (s *stage) showImage(ctx context.Context) error {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 96, 64))); err != nil {
		return err
	}
	return s.send(part{answer: func(request []byte) string {
		seen, _, err := image.Decode(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(encodedImage.Find(request))))
		if err != nil {
			return "I see no image."
		}
		return fmt.Sprintf("%d by %d", seen.Bounds().Dx(), seen.Bounds().Dy())
	}}, "How large is this?", discordtest.File{Name: "photo.png", Data: picture.Bytes()}).expect(ctx, "96 by 64")
}

// lastPath returns the newest path in a request that lies in the runner's folders and has this ending.
func (s *stage) lastPath(request []byte, ending string) string {
	pattern := regexp.MustCompile(regexp.QuoteMeta(s.work) + `/\.earshot/[\w/.-]*` + regexp.QuoteMeta(ending))
	paths := pattern.FindAll(request, -1)
	if paths == nil {
		return "none"
	}
	return string(paths[len(paths)-1])
}

func (s *stage) attach(ctx context.Context) error {
	secret := rand.Text()
	return s.send(part{
		step:   func(request []byte) *call { return s.agent.read(s.lastPath(request, ".csv")) },
		answer: sees(secret),
	}, "Read this.", discordtest.File{Name: "table.csv", Data: []byte(secret)}).expect(ctx, "Seen: true")
}

func (s *stage) collect(ctx context.Context) error {
	t := s.send(part{
		step: func(request []byte) *call {
			return s.agent.write(filepath.Join(s.lastPath(request, "outbox"), "report.txt"), "All is well.")
		},
		answer: says("Here."),
	}, "Send a report.")
	if err := t.finish(ctx, "Allow"); err != nil {
		return err
	}
	if len(t.files) != 1 || strings.TrimSpace(string(t.files[0].Data)) != "All is well." {
		return fmt.Errorf("the reply %q has %d files, and not the report alone", t.reply, len(t.files))
	}
	return nil
}

// propose has the model call for a command, and returns the question, which must show that command.
func (s *stage) propose(ctx context.Context, command string) (*turn, *discordtest.Shown, error) {
	t := s.send(part{step: takes(s.agent.asking(command)), answer: says("Done.")}, "Run it.")
	ask, err := t.next(ctx)
	switch {
	case err != nil:
	case ask == nil:
		err = fmt.Errorf("nothing was asked, and the reply is %q", t.reply)
	case !strings.Contains(ask.Text, command):
		err = errors.Join(fmt.Errorf("the question %q does not show the command", ask.Text), t.finish(ctx, "Deny"))
	}
	return t, ask, err
}

func (s *stage) allow(ctx context.Context) error {
	made := filepath.Join(s.work, "allowed")
	t, _, err := s.propose(ctx, "touch allowed")
	if err != nil {
		return err
	}
	early := exists(made)
	if err := t.finish(ctx, "Allow"); err != nil {
		return err
	}
	if early || !exists(made) || t.reply != "Done." {
		return fmt.Errorf("the file was there before the click: %t, and after it: %t; the reply is %q",
			early, exists(made), t.reply)
	}
	return nil
}

func (s *stage) deny(ctx context.Context) error {
	t, _, err := s.propose(ctx, "touch denied")
	if err != nil {
		return err
	}
	if err := t.finish(ctx, "Deny"); err != nil {
		return err
	}
	if made := exists(filepath.Join(s.work, "denied")); made || !strings.Contains(t.reply, "You denied") {
		return fmt.Errorf("the file was made: %t; the reply is %q", made, t.reply)
	}
	return nil
}

// endless is found by its command line, since a sandbox hides a process's real id from it.
const endless = "tail -f begun"

func (s *stage) endlessRuns() bool {
	return slices.ContainsFunc(processesIn(s.work), func(line string) bool { return strings.HasPrefix(line, endless) })
}

// hang returns a turn whose command is running.
func (s *stage) hang(ctx context.Context) (*turn, error) {
	t, ask, err := s.propose(ctx, "touch begun && "+endless)
	if err == nil {
		err = t.press(ask, "Allow")
	}
	if err == nil && !poll(ctx, s.endlessRuns) {
		err = errors.New("the command never started")
	}
	return t, err
}

// stopNow returns as soon as both replies are there, by when all of the turn must be over.
func (t *turn) stopNow(ctx context.Context) error {
	command := &turn{stage: t.stage, message: t.discord.DM("/stop")}
	if err := errors.Join(command.expect(ctx, "Stopped."), t.finish(ctx, "Deny")); err != nil {
		return err
	}
	if still := t.endlessRuns(); still || !strings.Contains(t.reply, "was stopped") {
		return fmt.Errorf("the command still runs: %t; the reply is %q", still, t.reply)
	}
	return nil
}

func (s *stage) stop(ctx context.Context) error {
	t, err := s.hang(ctx)
	if err != nil {
		return err
	}
	return t.stopNow(ctx)
}

func (s *stage) withdraw(ctx context.Context) error {
	t, ask, err := s.propose(ctx, "touch withdrawn")
	if err != nil {
		return err
	}
	t.asks = append(t.asks, *ask) // so that it is not answered
	if err := t.stopNow(ctx); err != nil {
		return err
	}
	if _, err := s.discord.WaitShown(ctx, ask.ID, func(m discordtest.Shown) bool { return len(m.Buttons) == 0 }); err != nil {
		return fmt.Errorf("the buttons stayed: %w", err)
	}
	if exists(filepath.Join(s.work, "withdrawn")) {
		return errors.New("the command ran")
	}
	return nil
}

func (s *stage) kill(ctx context.Context) error {
	t, err := s.hang(ctx)
	if err != nil {
		return err
	}
	if err := s.runner.Kill(); err != nil {
		return err
	}
	if !poll(ctx, func() bool { return len(processesIn(s.work)) == 0 }) {
		return fmt.Errorf("these outlived the runner: %q", processesIn(s.work))
	}
	s.runner.Exit(ctx)
	if err := s.startRunner(ctx); err != nil {
		return err
	}
	if err := t.finish(ctx, "Deny"); err != nil {
		return err
	}
	if !strings.Contains(t.reply, "interrupted") {
		return fmt.Errorf("the reply is %q", t.reply)
	}
	return nil
}

// poll is for processes that are not our children, whose start and end send no signal.
func poll(ctx context.Context, done func() bool) bool {
	for !done() {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// processesIn returns the command lines of the namespace's live processes that work in a folder.
func processesIn(dir string) (lines []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*") // the pattern is sound
	for _, process := range processes {
		cwd, _ := os.Readlink(process + "/cwd") // these fail for a process that has just ended
		line, _ := os.ReadFile(process + "/cmdline")
		if cwd == dir && len(line) > 0 {
			lines = append(lines, strings.ReplaceAll(string(line), "\x00", " "))
		}
	}
	return lines
}
