//go:build unix

package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/core/message"
)

// file is one settings file. It begins with the values that are already there.
type file struct {
	path    string
	existed bool
	garbled bool // what is there cannot be parsed
	values  map[string]string
}

func readFile(path string) (*file, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the present settings (--dir names another folder): %w", err)
	}
	f := &file{path: path, existed: exists(path)}
	if f.values, err = settings.Parse(string(text)); err != nil {
		f.values, f.garbled = map[string]string{}, true
	}
	return f, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (f *file) name() string { return filepath.Base(f.path) }

// get returns a setting without the white space around it, as the programs read it.
func (f *file) get(name string) string { return strings.TrimSpace(f.values[name]) }

// has reports whether a secret is set in either of its forms.
func (f *file) has(name string) bool { return f.values[name] != "" || f.values[name+"_FILE"] != "" }

// id returns a setting that is a Discord id, or zero.
func (f *file) id(name string) message.ID {
	id, _ := message.ParseID(f.get(name))
	return id
}

var (
	plainWord     = regexp.MustCompile(`^[\w./:@,+=-]+$`)
	doubleEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")
)

// quote returns a word that both the settings' parser and a shell read as the value.
func quote(name, value string) string {
	if !strings.Contains(value, "'") || settings.IsCommand(name) {
		return shellWord(value)
	}
	return `"` + doubleEscapes.Replace(value) + `"`
}

// shellWord avoids double quotes, in which an interactive shell would still expand a "!".
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// text refuses a value that would not read back the same.
func (f *file) text() (string, error) {
	text := "# Written by Earshot's setup. Keep it private. docs/configuration.md lists all settings.\n"
	for _, name := range slices.Sorted(maps.Keys(f.values)) {
		value := f.values[name]
		if value == "" {
			continue
		}
		line := name + "=" + quote(name, value) + "\n"
		if back, err := settings.Parse(line); err != nil || back[name] != value || strings.ContainsFunc(value, unicode.IsControl) {
			return "", fmt.Errorf("%s cannot be written so that it reads back the same; %s", name, unwritable(name))
		}
		text += line
	}
	return text, nil
}

func unwritable(name string) string {
	if settings.IsCommand(name) {
		return "write it on one line and with no tab, or put it into a script"
	}
	return "choose a value with no backslash or control character"
}

// stage writes a draft with mode 0600 beside the file. The caller renames or removes it.
func (f *file) stage() (draft string, err error) {
	text, err := f.text()
	if err != nil {
		return "", err
	}
	temp, err := os.CreateTemp(filepath.Dir(f.path), ".setup-*")
	if err != nil {
		return "", err
	}
	_, err = temp.WriteString(text)
	return temp.Name(), errors.Join(err, temp.Sync(), temp.Close())
}
