package settings

import (
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/subosito/gotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const quotedPart = `'[^']*'|"(?:[^"\\]|\\.)*"|\\'`

var (
	assignment  = regexp.MustCompile(`^(?:export\s+)?(\w+)\s*[=:]\s*(.*)$`)
	quotedParts = regexp.MustCompile(quotedPart)
	allQuoted   = regexp.MustCompile(`^((?:` + quotedPart + `)+)(?:\s+#.*)?$`)
	closed      = regexp.MustCompile(`^(?:[^'"]|$|` + quotedPart + `)`)
	lineEnds    = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	unescape    = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, "$", "\\`", "`")
)

// Parse returns the settings in a file's text. Its error names a line, and quotes nothing.
//
// A shell command is the rest of its line, exactly. The other settings' rules would cut it at a # and replace
// each $NAME, which is for the shell that runs it to do.
func Parse(text string) (map[string]string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, err
	}
	commands := map[string]string{}
	lines := strings.Split(lineEnds.Replace(text), "\n")
	for i, line := range lines {
		match := assignment.FindStringSubmatch(strings.TrimSpace(line))
		if match == nil || !IsCommand(match[1]) {
			continue
		}
		if !closed.MatchString(match[2]) {
			return nil, badLine(i + 1)
		}
		commands[match[1]], lines[i] = unquote(match[2]), ""
	}
	text = strings.Join(lines, "\n")
	values, err := gotenv.Unmarshal(text)
	if err != nil { // the parser's own error would quote the line, which may hold a secret
		return nil, badLine(firstBadLine(text))
	}
	maps.Copy(values, commands)
	return values, nil
}

// unquote removes quotes that hold the whole command, as a shell would, but expands nothing.
func unquote(command string) string {
	match := allQuoted.FindStringSubmatch(command)
	if match == nil {
		return command
	}
	return quotedParts.ReplaceAllStringFunc(match[1], func(part string) string {
		switch part[0] {
		case '\\':
			return "'"
		case '"':
			return unescape.Replace(part[1 : len(part)-1])
		}
		return part[1 : len(part)-1]
	})
}

func badLine(number int) error {
	return fmt.Errorf("line %d: write NAME=value, and close any quotes", number)
}

func firstBadLine(text string) (number int) {
	for line := range strings.Lines(text) {
		number++
		if _, err := gotenv.Unmarshal(line); err != nil {
			break
		}
	}
	return number
}
