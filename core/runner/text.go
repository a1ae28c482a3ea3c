package runner

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/core/inbox"
)

var (
	tags     = regexp.MustCompile(`<@([!&]?)(\d+)> ?`)
	roleTags = regexp.MustCompile(`<@&\d+>`)
	// Control sequences, strings such as titles and links, short escapes, and lone control characters.
	escapes = regexp.MustCompile(`(?:\x1b\[|\x{9b})[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]` +
		`|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x{9f}]`)
	newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// words returns a message's text without the bot's own tag.
func words(payload inbox.Payload) string {
	// The payload does not name the bot's role, but if that was tagged and no other was, it is known.
	ownRole := payload.Trigger == inbox.ByRole && len(slices.Compact(roleTags.FindAllString(payload.Text, -1))) == 1
	text := tags.ReplaceAllStringFunc(payload.Text, func(tag string) string {
		match := tags.FindStringSubmatch(tag)
		if role := match[1] == "&"; role && ownRole || !role && match[2] == payload.MentionedBot.String() {
			return ""
		}
		return tag
	})
	if text == payload.Text {
		return text
	}
	return strings.TrimSpace(text)
}

// plainText returns what a program printed, without what was meant for a terminal.
func plainText(output string) string {
	text := escapes.ReplaceAllLiteralString(strings.ToValidUTF8(output, "\uFFFD"), "")
	return strings.TrimRight(newlines.Replace(text), "\n")
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

func oneLine(text string, limit int) string {
	line := []rune(strings.Join(strings.Fields(plainText(text[:min(len(text), 8*limit)])), " "))
	if len(line) > limit {
		return string(line[:limit-1]) + "…"
	}
	return string(line)
}

// code shows a line as code that it cannot close.
func code(line string) string { return "`" + strings.ReplaceAll(line, "`", "'") + "`" }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// spell gives a duration in its two largest units.
func spell(d time.Duration) string {
	const day = 24 * time.Hour
	pair := func(large time.Duration, largeName string, small time.Duration, smallName string) string {
		if rest := d % large / small; rest > 0 {
			return fmt.Sprintf("%d %s %d %s", d/large, largeName, rest, smallName)
		}
		return fmt.Sprintf("%d %s", d/large, largeName)
	}
	switch {
	case d >= day:
		return pair(day, "d", time.Hour, "h")
	case d >= time.Hour:
		return pair(time.Hour, "h", time.Minute, "min")
	case d >= time.Minute:
		return pair(time.Minute, "min", time.Second, "s")
	case d > 0 && d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%d s", max(d, 0)/time.Second)
}
