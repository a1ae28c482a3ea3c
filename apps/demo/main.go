// Command demo shows a message travelling through the real worker and server, with Discord simulated.
package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"
)

const (
	stepTimeout = 30 * time.Second
	maxMessage  = 4000 // the most that Discord lets anybody type
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, os.Stdin, os.Stdout); err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, in io.Reader, out io.Writer) error {
	fmt.Fprintln(out, "Earshot demo. Discord is SIMULATED on this machine; the worker, the server and SQLite are real.")
	fmt.Fprintln(out, "Building and starting them (the first build takes a minute or two)...")
	s, err := setStage(ctx)
	defer s.close()
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "An agent has subscribed. Type a DM to the bot and press Enter; Ctrl-D ends the demo.")

	lines, failed := readLines(in)
	for {
		fmt.Fprint(out, "\n> ")
		select {
		case <-ctx.Done():
			return nil
		case err := <-failed:
			fmt.Fprintln(out, "Bye.")
			return err
		case line := <-lines:
			if err := s.show(ctx, out, line); err != nil {
				return err
			}
		}
	}
}

// readLines reads in the background, because a read of a terminal cannot be interrupted.
func readLines(in io.Reader) (<-chan string, <-chan error) {
	lines, ended := make(chan string), make(chan error, 1)
	go func() {
		scanner := bufio.NewScanner(in)
		scanner.Buffer(nil, 1<<20)
		for scanner.Scan() {
			lines <- scanner.Text()
		}
		ended <- scanner.Err()
	}()
	return lines, ended
}

// show sends one DM and reports each step when the part that took it says so.
func (s *stage) show(ctx context.Context, out io.Writer, text string) error {
	if strings.TrimSpace(text) == "" || utf8.RuneCountInString(text) > maxMessage {
		fmt.Fprintln(out, "Not sent: Discord takes messages of 1 to 4,000 characters.")
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()

	dm := s.discord.DM(text)
	fmt.Fprintf(out, "sent       %q as a DM in the simulated Discord\n", text)
	if _, err := s.worker.Await(ctx, "event recorded", dm.ID); err != nil {
		return err
	}
	fmt.Fprintf(out, "  recorded   discord_dm_%s is committed to SQLite\n", dm.ID)
	receipt, err := s.agent.answerNext(ctx, func() {
		fmt.Fprintln(out, "  delivered  the agent got the webhook, signature verified")
	})
	if err != nil {
		return err
	}
	for _, reply := range s.discord.Replies(dm.ID) {
		fmt.Fprintf(out, "  answered   %q (status: %s)\n", reply.Text, receipt.Status)
	}
	return nil
}
