// Package settings reads a program's settings from the environment and from its settings file.
package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxFile is far more than any settings or secret file needs.
const maxFile = 64 << 10

// Reader hands out settings and collects what is wrong with them, so that one message can name it all.
// No message quotes a value, since a secret may have been pasted on the wrong line.
type Reader struct {
	file     map[string]string
	path     string
	found    bool
	asked    []string
	problems []string
}

// Dir is where settings files are looked for.
func Dir() string {
	if dir := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "earshot")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "/etc/earshot" // never the current folder, which may be somebody else's
	}
	return filepath.Join(home, ".config", "earshot")
}

// Load reads the file at path, or if that is empty the one called name in Dir, which may be missing.
func Load(path, name string) (*Reader, error) {
	r := &Reader{path: expandHome(path)}
	if path == "" {
		r.path = filepath.Join(Dir(), name)
	}
	text, err := readFile(r.path)
	if path == "" && errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the settings file: %w", err)
	}
	if r.file, err = Parse(text); err != nil {
		return nil, fmt.Errorf("%s, %w", r.path, err)
	}
	r.found = true
	return r, nil
}

func readFile(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFile {
		return "", fmt.Errorf("%s is larger than 64 KiB", path)
	}
	content, err := os.ReadFile(path)
	return string(content), err
}

// Text returns a setting without the white space around it. Empty is unset.
func (r *Reader) Text(name string) string {
	r.asked = append(r.asked, name)
	if value := fromEnvironment(name); value != "" {
		return value
	}
	return strings.TrimSpace(r.file[name])
}

func fromEnvironment(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// Secret returns a setting that may also be given as the path in name_FILE.
func (r *Reader) Secret(name string) string {
	fileName := name + "_FILE"
	value, path := r.Text(name), r.Path(fileName)
	valueWins, pathWins := fromEnvironment(name) != "", fromEnvironment(fileName) != ""
	switch {
	case path == "" || valueWins && !pathWins:
		return value
	case value != "" && valueWins == pathWins:
		r.Wrong(name, "is set together with %s; keep one", fileName)
		return value
	}
	content, err := readFile(path)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	if err != nil {
		r.Wrong(fileName, "names a file that cannot be read: %v", err)
	}
	return strings.TrimSpace(strings.TrimPrefix(content, "\ufeff"))
}

// Require notes a problem if a setting is unset.
func (r *Reader) Require(name, fix string) {
	if r.Text(name) == "" {
		r.Wrong(name, "is not set; set it to %s", fix)
	}
}

// Wrong notes a problem. The text follows the setting's name.
func (r *Reader) Wrong(name, format string, args ...any) {
	r.problems = append(r.problems, name+" "+fmt.Sprintf(format, args...))
}

// Asked returns the names that were read, for checking the manual against the code.
func (r *Reader) Asked() []string { return r.asked }

// Err returns one error for all problems, or nil.
func (r *Reader) Err() error {
	if len(r.problems) == 0 {
		return nil
	}
	source := r.path
	if !r.found {
		source += ", which does not exist; `earshot setup` or `earshot-worker setup` writes it"
	}
	return fmt.Errorf("wrong settings (read from the environment, then from %s):\n  %s", source, strings.Join(r.problems, "\n  "))
}
