package reply

import (
	"strings"
	"unicode/utf8"
)

const lapsedLine = "\n\n⌛ No longer open."

// plain keeps a label from being read as markup, a tag or a link. It never begins a line, where more would count.
var plain = strings.NewReplacer(
	`\`, `\\`, "*", `\*`, "_", `\_`, "~", `\~`, "|", `\|`, "`", "\\`", "<", `\<`, "[", `\[`, "://", `\://`, "@", `\@`,
	"\n", " ", "\r", " ",
)

func chosenLine(label string) string { return "\n\n✅ " + plain.Replace(label) }

// outcomeRoom is how many characters the last part of an ask leaves free for the line that ends it.
func outcomeRoom(choices []string) int {
	room := utf8.RuneCountInString(lapsedLine)
	for _, label := range choices {
		room = max(room, utf8.RuneCountInString(chosenLine(label)))
	}
	return room
}

// closedText is what the last part of an ask reads once it has an outcome.
func (e Entry) closedText() string {
	if e.Ask.Outcome == Chosen {
		return e.last().Text + chosenLine(e.Ask.Choices[e.Ask.Choice])
	}
	return e.last().Text + lapsedLine
}

func (e Entry) last() *Part { return &e.Parts[len(e.Parts)-1] }
