// Package settingstest holds a program's settings to what the manual says of them.
package settingstest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/apps/internal/settings"
)

var (
	row          = regexp.MustCompile("(?m)^\\| `([A-Z_]+)` \\| ([^|]*) \\| (.*)")
	plainDefault = regexp.MustCompile("^(?:`([^` ]+)`|([0-9]+))$")
)

// Check compares read with these sections of the page: the names, which are secrets, and the defaults.
// required is a settings file that read accepts.
func Check[C any](t *testing.T, page string, sections []string, required string, read func(*settings.Reader) C) {
	load := func(text string) (C, *settings.Reader) {
		path := filepath.Join(t.TempDir(), "settings")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		r, err := settings.Load(path, "")
		require.NoError(t, err)
		config := read(r)
		require.NoError(t, r.Err())
		return config, r
	}
	manual, err := os.ReadFile(page)
	require.NoError(t, err)
	var rows [][]string
	for part := range strings.SplitSeq(string(manual), "\n## ") {
		if slices.ContainsFunc(sections, func(section string) bool { return strings.HasPrefix(part, section) }) {
			rows = append(rows, row.FindAllStringSubmatch(part, -1)...)
		}
	}
	var documented []string
	for _, match := range rows {
		t.Setenv(match[1], "")
		if documented = append(documented, match[1]); strings.HasPrefix(match[3], "*secret*") {
			documented = append(documented, match[1]+"_FILE")
		}
	}

	unset, r := load(required)
	assert.ElementsMatch(t, documented, slices.Compact(slices.Sorted(slices.Values(r.Asked()))))
	var all string
	for _, name := range documented {
		all += name + "=\n"
	}
	_, r = load(all + required)
	assert.Empty(t, r.Unknown())
	for _, match := range rows {
		if value := plainDefault.FindStringSubmatch(match[2]); value != nil {
			set, _ := load(required + "\n" + match[1] + "=" + value[1] + value[2])
			assert.Equal(t, unset, set, "the default of %s", match[1])
		}
	}
}
