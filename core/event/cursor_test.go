package event

import (
	"errors"
	"math"
	"testing"

	"github.com/earshot-mcp/earshot/core/protocol"
)

func TestTheCursorFormatStaysAsSubscribersStoredIt(t *testing.T) {
	const stored = "AQAAAAAAAAAHAAAAAAAAACr__________w"
	want := Cursor{log: 7, point: Point{Position: 42, Check: -1}}
	if got, err := ParseCursor(stored); err != nil || got != want || want.String() != stored {
		t.Errorf("read %+v, %v; wrote %s", got, err, want)
	}
}

func FuzzParseCursor(f *testing.F) {
	f.Add(Cursor{log: math.MinInt64, point: Point{math.MaxInt64, 3}}.String())
	f.Add(Cursor{point: Point{Position: -1}}.String())
	f.Add("")
	f.Fuzz(func(t *testing.T, text string) {
		cursor, err := ParseCursor(text)
		if err != nil && !errors.Is(err, protocol.InvalidParams) {
			t.Fatalf("%q: %v is not invalid params", text, err)
		}
		if err == nil && (cursor.String() != text || cursor.point.Position < 0) {
			t.Fatalf("%q was read as %+v", text, cursor.point)
		}
	})
}
