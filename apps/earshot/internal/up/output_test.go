//go:build unix

package up

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestLinesAreLabelledWholeBoundedAndHarmless(t *testing.T) {
	var shown strings.Builder
	written := "one\r\n\x1b]0;title\a\rearshot | \u009b\u202e\xff\tö\n" + strings.Repeat("x", 3*maxLine+1) + "\nunfinished"
	newOutput(&shown).relay("runner", iotest.OneByteReader(strings.NewReader(written)))
	assert.Equal(t, "runner  | one\n"+
		`runner  | \u001b]0;title\u0007\u000dearshot | \u009b\u202e`+"\ufffd\tö\n"+
		"runner  | "+strings.Repeat("x", maxLine)+" [cut]\n"+
		"runner  | unfinished\n", shown.String())
}

func TestAReaderThatHasStoppedHoldsUpNeitherARestartNorTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		defer reader.Close()
		out, began := newOutput(writer), time.Now()
		out.say("stuck")
		out.say("dropped")
		out.flush()
		assert.Equal(t, 2*patience, time.Since(began))
	})
}
