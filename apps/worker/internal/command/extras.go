//go:build unix

package command

import (
	"fmt"
	"strings"

	"github.com/earshot-mcp/earshot/apps/worker/internal/operator"
	"github.com/earshot-mcp/earshot/apps/worker/internal/show"
	"github.com/earshot-mcp/earshot/core/message"
)

// extra is one thing that a message holds beside its text.
type extra struct{ kind, words string }

func extrasOf(x *message.Extras) (all []extra) {
	if x == nil {
		return nil
	}
	for _, file := range x.Files {
		kind := "file"
		if file.Voice {
			kind = "voice note"
		}
		all = append(all, extra{kind, describeFile(file)})
	}
	if forward := x.Forwarded; forward != nil {
		all = append(all, extra{"forwarded", fmt.Sprintf("%q", forward.Text)})
		for _, file := range forward.Files {
			all = append(all, extra{"forwarded file", describeFile(file)})
		}
	}
	for _, name := range x.Stickers {
		all = append(all, extra{"sticker", name})
	}
	if x.ExtraText != "" {
		all = append(all, extra{"extra text", x.ExtraText})
	}
	return all
}

func describeFile(file message.Attachment) string {
	return fmt.Sprintf("%s (%d bytes)", file.Filename, file.Size)
}

// contentCell has all of a message on one line, so that one without text is not shown as blank.
func contentCell(e operator.Event) show.Cell {
	line := e.Text
	for _, x := range extrasOf(e.Extras) {
		line += fmt.Sprintf(" [%s: %s]", x.kind, x.words)
	}
	if e.Text == "" {
		line = strings.TrimPrefix(line, " ")
	}
	return show.Plain("%s", line)
}
