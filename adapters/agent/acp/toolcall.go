//go:build unix

package acp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/earshot-mcp/earshot/core/tool"
)

// maxField is more than any question can show, so a field that was cut to it gets its request denied.
const maxField = (tool.MaxContent + 1) * utf8.UTFMax

var kinds = []string{"read", "edit", "delete", "move", "search", "execute", "think", "fetch"}

// toolCall is what the agent has said of one tool call so far, in words.
type toolCall struct {
	id, name, title, kind string
	input, text, diffs    string
	locations             string
	partial               bool // its input may be among what was too much to keep
}

// merge keeps what a change leaves out or empties, since it may still be part of what is approved.
func (c *toolCall) merge(change sdk.ToolCallUpdate) {
	name, _ := change.Name.Value()
	title, _ := change.Title.Value()
	kind, _ := change.Kind.Value()
	content, _ := change.Content.Value()
	locations, _ := change.Locations.Value()
	text, diffs := spellContent(content)
	input := spellInput(change)
	c.partial = c.partial && input == ""
	for field, value := range map[*string]string{
		&c.name: name, &c.title: title, &c.kind: string(kind), &c.input: input,
		&c.text: text, &c.diffs: diffs, &c.locations: spellLocations(locations),
	} {
		*field = cmp.Or(head(value, maxField), *field)
	}
}

func (c *toolCall) label() string { return cmp.Or(c.title, c.name, c.kind) }

func (c *toolCall) knownKind() string {
	if slices.Contains(kinds, c.kind) {
		return c.kind
	}
	return "other"
}

// complete adds the call to a request. dir is the working folder, which goes without saying.
func (c *toolCall) complete(request tool.Permission, dir string) tool.Permission {
	request.Tool, request.Description = cmp.Or(c.label(), "unnamed"), lines(request.Description, c.text)
	places := slices.DeleteFunc(strings.Split(c.locations, "\n"), func(place string) bool {
		path := strings.TrimPrefix(place, "At ")
		return path == strconv.Quote(dir) || strings.Contains(c.input, path) || strings.Contains(c.diffs, path)
	})
	request.Input = lines(c.input, c.diffs, lines(places...))
	if !strings.Contains(request.Tool, c.name) {
		request.Tool = c.name + ": " + request.Tool
	}
	if _, fits := request.Question(); !fits && c.inputHoldsDiffs() {
		request.Input = lines(c.input, c.diffHeadings(), lines(places...))
	}
	if c.partial {
		request.Input = strings.Repeat("?", maxField) // so it is denied as too long, and the reply says that
	}
	return request
}

// inputHoldsDiffs reports whether the diffs only repeat the input, in a form that is easier to read.
func (c *toolCall) inputHoldsDiffs() bool {
	if len(c.diffs) > maxField-utf8.UTFMax {
		return false // they were cut
	}
	for line := range strings.Lines(c.diffs) {
		quoted := strconv.Quote(strings.TrimSpace(line[1:]))
		if isChange(line) && !strings.Contains(c.input, quoted[1:len(quoted)-1]) {
			return false
		}
	}
	return true
}

func (c *toolCall) diffHeadings() string {
	return lines(slices.DeleteFunc(strings.Split(c.diffs, "\n"), isChange)...)
}

func isChange(line string) bool { return strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") }

func spellInput(change sdk.ToolCallUpdate) string {
	raw, _ := change.RawInput.Value()
	var input bytes.Buffer
	if json.Compact(&input, raw) != nil || input.String() == "{}" {
		return ""
	}
	return input.String()
}

func spellContent(content []sdk.ToolCallContent) (text, diffs string) {
	var texts, changes []string
	for _, item := range content {
		switch {
		case item.Diff != nil:
			changes = append(changes, spellDiff(item.Diff))
		case item.Content != nil && item.Content.Content.Text != nil:
			texts = append(texts, item.Content.Content.Text.Text)
		case item.Content != nil:
			block, _ := json.Marshal(item.Content.Content) // it was read from JSON
			texts = append(texts, string(block))
		}
	}
	return lines(texts...), lines(changes...)
}

// spellDiff leaves out the lines that stay at the start and the end, since some agents send the whole file twice.
func spellDiff(diff *sdk.ToolCallContentDiff) string {
	var before []string
	if diff.OldText != nil {
		before = slices.Collect(strings.Lines(*diff.OldText))
	}
	after := slices.Collect(strings.Lines(diff.NewText))
	same := 0
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		before, after, same = before[1:], after[1:], same+1
	}
	for len(before) > 0 && len(after) > 0 && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	var out strings.Builder
	switch {
	case diff.OldText == nil:
		fmt.Fprintf(&out, "Write %q:", diff.Path)
	case same > 0:
		fmt.Fprintf(&out, "Change %q, after unchanged lines (%d):", diff.Path, same)
	default:
		fmt.Fprintf(&out, "Change %q:", diff.Path)
	}
	for _, line := range before {
		out.WriteString("\n-" + strings.TrimSuffix(line, "\n"))
	}
	for _, line := range after {
		out.WriteString("\n+" + strings.TrimSuffix(line, "\n"))
	}
	return out.String()
}

func spellLocations(locations []sdk.ToolCallLocation) string {
	var places []string
	for _, location := range locations {
		place := fmt.Sprintf("At %q", location.Path)
		if location.Line != nil {
			place += fmt.Sprintf(", line %d", *location.Line)
		}
		places = append(places, place)
	}
	return lines(places...)
}

// lines joins the parts that are not empty.
func lines(parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), "\n")
}
