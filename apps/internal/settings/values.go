package settings

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/earshot-mcp/earshot/core/message"
)

// Word returns one of words, in any letter case. The first is the default.
func (r *Reader) Word(name string, words ...string) string {
	word := strings.ToLower(r.Text(name))
	if slices.Contains(words, word) {
		return word
	}
	if word != "" {
		r.Wrong(name, "must be one of: %s", strings.Join(words, ", "))
	}
	return words[0]
}

// Bool returns a switch.
func (r *Reader) Bool(name string, fallback bool) bool {
	switch strings.ToLower(r.Text(name)) {
	case "true", "1", "yes", "on":
		return true
	case "false", "0", "no", "off":
		return false
	case "":
	default:
		r.Wrong(name, "must be true or false")
	}
	return fallback
}

// Int returns a whole number from least to most.
func (r *Reader) Int(name string, fallback, least, most int) int {
	text := r.Text(name)
	n, err := strconv.Atoi(text)
	if err == nil && least <= n && n <= most {
		return n
	}
	if text != "" {
		r.Wrong(name, "must be a whole number from %d to %d, in digits only", least, most)
	}
	return fallback
}

// Duration returns a duration of at least least.
func (r *Reader) Duration(name string, fallback, least time.Duration) time.Duration {
	text := r.Text(name)
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if err == nil && d >= least {
		return d
	}
	if text != "" {
		r.Wrong(name, "must be a duration with its unit, such as 90s, 15m or 24h, and at least %s", least)
	}
	return fallback
}

// List returns the items of a comma list.
func (r *Reader) List(name string) []string {
	text := r.Text(name)
	items := strings.FieldsFunc(text, func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
	if text != "" && len(items) == 0 { // an empty list would allow everything
		r.Wrong(name, "lists nothing; add an item, or unset it")
	}
	return items
}

const idHelp = "in digits (turn on Developer Mode in Discord, then right-click and Copy ID)"

// ID returns a Discord id, or zero.
func (r *Reader) ID(name string) message.ID {
	text := r.Text(name)
	id, _ := message.ParseID(text)
	if text != "" && id == 0 {
		r.Wrong(name, "must be one Discord id, %s", idHelp)
	}
	return id
}

// IDs returns a comma list of Discord ids.
func (r *Reader) IDs(name string) (ids []message.ID) {
	for i, item := range r.List(name) {
		id, _ := message.ParseID(item)
		if id == 0 {
			r.Wrong(name, "must be Discord ids with commas between them, %s; item %d is not one", idHelp, i+1)
			break
		}
		ids = append(ids, id)
	}
	return ids
}

// Path returns a clean path, with a leading ~ expanded as a shell would.
func (r *Reader) Path(name string) string {
	if text := r.Text(name); text != "" {
		return filepath.Clean(expandHome(text))
	}
	return ""
}

func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(home, path[1:])
	}
	return path
}

// LogLevel returns LOG_LEVEL.
func (r *Reader) LogLevel() slog.Level {
	return map[string]slog.Level{
		"trace": slog.LevelDebug, "debug": slog.LevelDebug, "info": slog.LevelInfo,
		"warn": slog.LevelWarn, "error": slog.LevelError, "fatal": slog.LevelError + 1,
	}[r.Word("LOG_LEVEL", "info", "trace", "debug", "warn", "error", "fatal")]
}
