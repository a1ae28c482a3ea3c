// Package need gives every Config of core the same defaults, and the same words for a field that
// is missing.
package need

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/random"
)

// Clock returns c, or the system's clock if c is nil.
func Clock(c clock.Clock) clock.Clock {
	if c == nil {
		return clock.System{}
	}
	return c
}

// Random returns source, or the system's randomness if source is nil.
func Random(source io.Reader) io.Reader {
	if source == nil {
		return random.System
	}
	return source
}

// Fields says, by name, whether each required field is set.
type Fields map[string]bool

// Check returns an error that names the fields that are not set. in is the name of their struct.
func (f Fields) Check(in string) error {
	var missing []string
	for name, set := range f {
		if !set {
			missing = append(missing, name)
		}
	}
	if missing == nil {
		return nil
	}
	slices.Sort(missing)
	return fmt.Errorf("%s needs %s", in, strings.Join(missing, " and "))
}

// Must is Check for a constructor that returns no error. Use it only for fields without which no
// method works, since a program may leave out a port whose methods it never calls.
func (f Fields) Must(in string) {
	if err := f.Check(in); err != nil {
		panic(err)
	}
}
