//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"
)

// printEvents writes each stored event as one line.
func printEvents(ctx context.Context, events *journal, out io.Writer) error {
	return events.follow(ctx, toPrint, func(_ context.Context, e entry) error {
		line, err := jsonLine(e.envelope)
		if err != nil {
			return err
		}
		return events.markPrinted(e, func() error {
			_, err := out.Write(line)
			return err
		})
	})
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
