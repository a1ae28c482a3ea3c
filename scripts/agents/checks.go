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
		{"an allowed command runs, and only after the click", (*stage).allow},
		{"a denied command does not run", (*stage).deny},
		{"/stop ends a running command", (*stage).stop},
		{"the session goes on after /stop", (*stage).recall},
	}, probeChecks(a)...)
}

func says(text string) func([]byte) string { return func([]byte) string { return text } }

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

// propose has the model call for a command, and returns the question, which must show that command.
func (s *stage) propose(ctx context.Context, command string) (*turn, *discordtest.Shown, error) {
	t := s.send(part{call: s.agent.asking(command), answer: says("Done.")}, "Run it.")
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

func (s *stage) stop(ctx context.Context) error {
	// The process is told apart by its argument. The agent's sandbox may hide its real id from it.
	followed := rand.Text()
	if err := put(filepath.Join(s.work, followed), ""); err != nil {
		return err
	}
	running := func() bool {
		return strings.Contains("\n"+strings.Join(processesIn(s.work), "\n"), "\ntail -f "+followed)
	}
	t, ask, err := s.propose(ctx, "touch begun && tail -f "+followed)
	if err == nil {
		err = t.press(ask, "Allow")
	}
	if err != nil {
		return err
	}
	for !running() {
		select {
		case <-time.After(20 * time.Millisecond): // nothing signals that another's child has started
		case <-ctx.Done():
			return errors.New("the command never started")
		}
	}
	command := &turn{stage: s, message: s.discord.DM("/stop")}
	if err := errors.Join(command.expect(ctx, "Stopped."), t.finish(ctx, "Deny")); err != nil {
		return err
	}
	if still := running(); still || !strings.Contains(t.reply, "was stopped") {
		return fmt.Errorf("the command still runs: %t; the reply is %q", still, t.reply)
	}
	return nil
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
