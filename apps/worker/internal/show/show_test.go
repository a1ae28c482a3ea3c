package show

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestATableAlignsItsColumnsAndDisarmsItsText(t *testing.T) {
	var page Page
	page.Table([]string{"ID", "NAME", "NOTE"}, [][]Cell{{Good("zoë"), Plain("%s", "a\x1b[2J\n\u202eb\x9b"), {}}, {Bad("1"), Plain("c"), Plain("d")}})
	assert.Equal(t, "ID   NAME                NOTE\nzoë  a\\x1b[2J\\n\\u202eb\ufffd\n1    c                   d\n", page.text.String())
}

func TestColourDoesNotMoveColumns(t *testing.T) {
	page := Page{colour: true}
	page.Table(nil, [][]Cell{{Good("up"), Plain("a")}, {Plain("down"), Plain("b")}})
	assert.Equal(t, "\x1b[32mup\x1b[0m    a\ndown  b\n", page.text.String())
}
