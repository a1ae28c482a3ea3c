package main

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

const shownLines, shownBytes = 10, 1000 // of a file or the log

var timestamps = regexp.MustCompile(`<t:\d+:t>`)

// screen prints what the bot sends and changes. All its text goes through print.
type screen struct {
	out      io.Writer
	typed    bool
	prompted bool                // the cursor stands after the prompt
	messages []discordtest.Shown // as last printed
}

// show prints how the messages differ from the last time.
func (s *screen) show(messages []discordtest.Shown, log func() string) {
	for i, m := range messages {
		switch {
		case i >= len(s.messages):
			s.message(m, log)
		case m.Text == s.messages[i].Text:
		case len(s.messages[i].Buttons) > 0:
			s.print("question", strings.TrimPrefix(m.Text, s.messages[i].Text))
		case !m.Deleted:
			s.print("progress", newLines(s.messages[i].Text, m.Text))
		}
	}
	s.messages = messages
}

func (s *screen) message(m discordtest.Shown, log func() string) {
	switch {
	case len(m.Buttons) > 0:
		s.question(m)
	case m.ReplyTo == "" && strings.HasPrefix(m.Text, "⏳"):
		s.print("progress", m.Text)
	default:
		s.print("bot", timestamps.ReplaceAllStringFunc(m.Text, localTime))
	}
	for _, file := range m.Files {
		s.print("file", fmt.Sprintf("%s, %d bytes\n%s", file.Name, len(file.Data), preview(file.Data)))
	}
	if strings.HasPrefix(m.Text, "⚠️") { // such a reply may point to the log, which the demo does not keep
		s.print("log", lastLines(log()))
	}
}

func (s *screen) question(m discordtest.Shown) {
	s.print("question", m.Text)
	var buttons string
	for i, button := range m.Buttons {
		buttons += fmt.Sprintf("[%d %s]  ", i+1, button.Label)
	}
	s.print("buttons", buttons+"Type a number or a label.")
}

// print indents all lines but the first, so that no text can pass for a label.
func (s *screen) print(label, text string) {
	if text = strings.Trim(harmless(text), "\n"); text == "" {
		return
	}
	if s.prompted {
		fmt.Fprintln(s.out)
	}
	s.prompted = false
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Fprintln(s.out, strings.TrimRight(fmt.Sprintf("  %-9s %s", label, line), " "))
		label = ""
	}
}

func (s *screen) prompt() {
	if s.typed && !s.prompted {
		fmt.Fprint(s.out, "\n> ")
		s.prompted = true
	}
}

// echo shows a piped line as a terminal would have.
func (s *screen) echo(line string) {
	if s.prompted = false; !s.typed {
		fmt.Fprintf(s.out, "\n> %s\n", harmless(line))
	}
}

// harmless replaces each character that could drive a terminal or reorder its text.
func harmless(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return utf8.RuneError
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

func newLines(before, after string) string {
	old := strings.Split(before, "\n")
	known := func(line string) bool { return slices.Contains(old, line) }
	return strings.Join(slices.DeleteFunc(strings.Split(after, "\n"), known), "\n")
}

// localTime shows a timestamp as Discord's app does.
func localTime(markup string) string {
	var seconds int64
	if _, err := fmt.Sscanf(markup, "<t:%d:t>", &seconds); err != nil {
		return markup
	}
	return time.Unix(seconds, 0).Format("15:04")
}

// preview returns the beginning of a text file.
func preview(data []byte) string {
	if !utf8.Valid(data) || slices.Contains(data, 0) {
		return ""
	}
	lines := strings.SplitAfter(strings.ToValidUTF8(string(data[:min(len(data), shownBytes)]), ""), "\n")
	text := strings.Join(lines[:min(len(lines), shownLines)], "")
	if len(text) < len(data) {
		text += "…"
	}
	return text
}

func lastLines(log string) string {
	lines := strings.Split(strings.ToValidUTF8(log[max(0, len(log)-shownBytes):], ""), "\n")
	return strings.Join(lines[max(0, len(lines)-shownLines):], "\n")
}
