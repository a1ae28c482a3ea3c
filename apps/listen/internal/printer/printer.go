// Package printer writes the journal's events as lines of JSON.
package printer

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/earshot-mcp/earshot/apps/listen/internal/journal"
)

// grace is how long the reader has for the lines that wait when the program ends. The next start prints the rest.
const grace = 2 * time.Second

// Run writes each stored event as one line, until ctx ends. It holds nothing of the journal while it writes, so a
// reader that has stopped holds up nothing else. A write that is stuck when Run returns is left behind.
func Run(ctx context.Context, events *journal.Journal, out io.Writer) error {
	ended := make(chan error, 1)
	go func() { ended <- follow(ctx, events, out) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-ended:
		return err
	case <-time.After(grace):
		return ctx.Err()
	}
}

func follow(ctx context.Context, events *journal.Journal, out io.Writer) error {
	for over := false; ; {
		switch next, found, err := events.NextLine(); {
		case err != nil:
			return fmt.Errorf("read the stored events: %w", err)
		case found:
			if err := write(events, next, out); err != nil {
				return err
			}
		case over:
			return ctx.Err()
		default:
			select {
			case <-events.MoreLines():
			case <-ctx.Done():
				over = true
			}
		}
	}
}

func write(events *journal.Journal, next journal.Line, out io.Writer) error {
	line, err := jsonLine(next.Envelope)
	if err != nil {
		return err
	}
	if _, err := out.Write(line); err != nil {
		return err
	}
	return events.MarkPrinted(next)
}

// jsonLine escapes the characters that JSON allows in a string but that a terminal would obey, or a
// reader take for the end of a line. Bytes that are not UTF-8 become U+FFFD.
func jsonLine(envelope []byte) (line []byte, err error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, envelope); err != nil {
		return nil, fmt.Errorf("a stored event is not JSON: %w", err)
	}
	for _, r := range compact.String() {
		if !unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			line = utf8.AppendRune(line, r)
			continue
		}
		line = fmt.Appendf(line, `\u%04x`, r)
	}
	return append(line, '\n'), nil
}
