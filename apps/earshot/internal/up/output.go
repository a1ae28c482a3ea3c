//go:build unix

package up

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
)

const (
	maxLine = 4096
	// patience is how long our own lines wait for a reader that has stopped, who must not hold up a restart or the end.
	patience = time.Second
)

// output writes whole lines, each with the label of its source.
type output struct {
	to   io.Writer
	turn chan struct{} // holds a value while a line is written
}

func newOutput(to io.Writer) *output { return &output{to: to, turn: make(chan struct{}, 1)} }

func (o *output) write(label, text string) {
	_, _ = fmt.Fprintf(o.to, "%-7s | %s\n", label, printable(text))
	<-o.turn
}

// say writes a line of our own.
func (o *output) say(text string) {
	select {
	case o.turn <- struct{}{}:
		go o.write("earshot", text)
	case <-time.After(patience):
	}
}

// flush waits for the line that is being written, and lets no other follow.
func (o *output) flush() {
	select {
	case o.turn <- struct{}{}:
	case <-time.After(patience):
	}
}

// relay copies a child's lines until they end, and cuts the long ones short.
func (o *output) relay(label string, from io.Reader) {
	lines := bufio.NewReaderSize(from, maxLine)
	for {
		line, more, err := lines.ReadLine()
		if err != nil {
			return
		}
		text := string(line)
		if more {
			text += " [cut]"
		}
		o.turn <- struct{}{}
		o.write(label, text)
		for more {
			_, more, _ = lines.ReadLine()
		}
	}
}

// printable escapes what a terminal would obey, or a reader take for the end of a line. Bytes that are not UTF-8
// become U+FFFD.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if r != '\t' && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
