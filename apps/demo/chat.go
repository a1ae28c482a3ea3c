package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

const maxMessage = 4000 // the most that Discord lets anybody type

// The runner answers these at once, even while a question is open.
var (
	asides = regexp.MustCompile(`(?i)^[/!](status|help)[.!]*$`)
	stops  = regexp.MustCompile(`(?i)^([/!]?stop|[/!]new)[.!]*$`)
)

// chat is the author's side of the DM.
type chat struct {
	*stage
	screen  *screen
	turn    string          // the last message for the agent
	command string          // the last message that gets its reply at once
	closed  map[string]bool // questions that were clicked or stopped, and may still show their buttons
}

func newChat(s *stage, typed bool, out io.Writer) *chat {
	return &chat{stage: s, screen: &screen{out: out, typed: typed}, closed: map[string]bool{}}
}

func (c *chat) run(ctx context.Context, in io.Reader) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for _, process := range c.processes {
		go func() {
			<-process.Ended()
			cancel(fmt.Errorf("a program has ended:\n%s", lastLines(process.Log())))
		}()
	}
	lines, changes := readLines(ctx, in), c.watch(ctx)
	for {
		c.screen.show(c.messages(), c.runner.Log)
		next := lines
		if c.settled() {
			c.screen.prompt()
		} else if !c.screen.typed {
			next = nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changes:
		case line := <-next:
			if line.ended {
				c.screen.print("", "Bye.")
				return line.err
			}
			c.take(line.text)
		}
	}
}

// watch yields a value after each change in Discord.
func (c *chat) watch(ctx context.Context) <-chan struct{} {
	changes := make(chan struct{}, 1)
	go func() {
		_ = c.discord.Wait(ctx, func() bool { // it returns only when ctx ends
			select {
			case changes <- struct{}{}:
			default:
			}
			return false
		})
	}()
	return changes
}

func (c *chat) messages() (shown []discordtest.Shown) {
	for _, m := range c.discord.BotMessages(c.discord.DMChannelID) {
		shown = append(shown, c.discord.Show(m.ID))
	}
	return shown
}

// settled reports whether, by what is on the screen, the bot now waits for the author.
func (c *chat) settled() bool {
	replied := func(id string) bool {
		return id == "" || slices.ContainsFunc(c.screen.messages, func(m discordtest.Shown) bool { return m.ReplyTo == id })
	}
	return replied(c.command) && (replied(c.turn) || len(c.questions()) > 0)
}

// questions returns the open ones, oldest first.
func (c *chat) questions() []discordtest.Shown {
	return slices.DeleteFunc(slices.Clone(c.screen.messages), func(m discordtest.Shown) bool {
		return len(m.Buttons) == 0 || m.Deleted || c.closed[m.ID]
	})
}

// take presses the button that a line names, or else sends it.
func (c *chat) take(line string) {
	text := strings.TrimSpace(line)
	c.screen.echo(text)
	if text == "" || utf8.RuneCountInString(text) > maxMessage {
		c.screen.print("", "Not sent: Discord takes messages of 1 to 4,000 characters.")
		return
	}
	open := c.questions()
	if len(open) > 0 && c.press(open[len(open)-1], text) { // the newest is the one that the author sees
		return
	}
	id := c.discord.DM(text).ID
	switch {
	case asides.MatchString(text):
		c.command = id
	case stops.MatchString(text):
		c.turn = id
		for _, question := range open {
			c.closed[question.ID] = true
		}
	default:
		if c.turn = id; len(open) > 0 {
			c.screen.print("", "That waits until the question is answered. Type a button's number, or /stop.")
		}
	}
}

func (c *chat) press(question discordtest.Shown, text string) bool {
	for i, button := range question.Buttons {
		if text == strconv.Itoa(i+1) || strings.EqualFold(text, button.Label) {
			c.discord.Press(discordtest.Press{MessageID: question.ID, CustomID: button.CustomID})
			c.closed[question.ID] = true
			if open := c.questions(); len(open) > 0 {
				c.screen.question(open[len(open)-1])
			}
			return true
		}
	}
	return false
}

type input struct {
	text  string
	ended bool
	err   error
}

// readLines reads in the background, because a read of a terminal cannot be interrupted.
func readLines(ctx context.Context, in io.Reader) <-chan input {
	lines := make(chan input)
	go func() {
		scanner := bufio.NewScanner(in)
		scanner.Buffer(nil, 1<<20)
		for more := true; more; {
			more = scanner.Scan()
			select {
			case lines <- input{text: scanner.Text(), ended: !more, err: scanner.Err()}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return lines
}
