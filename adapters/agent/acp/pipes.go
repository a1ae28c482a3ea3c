//go:build unix

package acp

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"
)

const (
	maxLine   = 10<<20 - 1 // the SDK closes the connection at a longer one
	maxHeader = 512        // how much of a longer line is searched for what it is
)

var (
	errOverlong  = errors.New("line too long")
	updateHeader = regexp.MustCompile(`"method"\s*:\s*"session/update"`)
	promptHeader = regexp.MustCompile(`^\{[^{]*"method":"session/prompt"`)
)

// input is the agent's standard input. The SDK writes one whole line at a time.
type input struct {
	pipe   io.Writer
	broken atomic.Bool
	sent   atomic.Pointer[chan struct{}]
}

// watchPrompt returns a channel that is closed once the next prompt has been written whole.
func (in *input) watchPrompt() <-chan struct{} {
	sent := make(chan struct{})
	in.sent.Store(&sent)
	return sent
}

func (in *input) Write(line []byte) (int, error) {
	n, err := in.pipe.Write(line)
	if err != nil {
		in.broken.Store(true)
	} else if promptHeader.Match(line[:min(len(line), maxHeader)]) {
		close(*in.sent.Load())
	}
	return n, err
}

// output is the agent's standard output as the SDK reads it. The SDK closes the connection when 1,024 notifications
// are queued, so it gets none to queue: each update is handled before the next line is read.
type output struct {
	pipe     io.Closer
	reader   *bufio.Reader
	child    *child
	ready    chan struct{} // closed when the SDK's logger is set
	unread   []byte        // the rest of the line that the SDK is reading
	overlong atomic.Bool

	calls  int
	latest atomic.Pointer[exchange]
}

// exchange is a request of ours.
type exchange struct {
	id       string
	answered atomic.Bool
	returned chan struct{}
}

func newOutput(pipe io.ReadCloser, c *child) *output {
	return &output{pipe: pipe, reader: bufio.NewReaderSize(pipe, 64<<10), child: c, ready: make(chan struct{})}
}

// expect announces a call. Its result is to be called when the call has returned, and says if the agent had answered.
func (o *output) expect() (returned func() bool) {
	o.calls++ // the SDK numbers its requests from 1
	e := &exchange{id: strconv.Itoa(o.calls), returned: make(chan struct{})}
	o.latest.Store(e)
	return func() bool {
		close(e.returned)
		return e.answered.Load()
	}
}

func (o *output) Read(p []byte) (n int, err error) {
	<-o.ready
	for len(o.unread) == 0 {
		// Otherwise the SDK could lose the answer of an agent that exits straight after it.
		if e := o.latest.Load(); e != nil && e.answered.Load() {
			<-e.returned
		}
		line, err := o.line()
		if err != nil {
			return 0, err
		}
		if o.sort(line) {
			o.unread = line
		}
	}
	n = copy(p, o.unread)
	o.unread = o.unread[n:]
	return n, nil
}

// sort handles a line that is an update, and reports whether the line is one for the SDK.
func (o *output) sort(line []byte) bool {
	var m struct {
		Version string            `json:"jsonrpc"`
		ID      *json.RawMessage  `json:"id"`
		Method  string            `json:"method"`
		Params  json.RawMessage   `json:"params"`
		Error   *sdk.RequestError `json:"error"`
	}
	switch {
	case json.Unmarshal(line, &m) != nil: // such as a wrapper's greeting
		return false
	case m.ID == nil && m.Method == sdk.ClientMethodSessionUpdate:
		o.child.updated(m.Params)
		return false
	case m.ID == nil:
		return m.Method == sdk.ProtocolMethodCancelRequest
	}
	if e := o.latest.Load(); e != nil && m.Method == "" && string(*m.ID) == e.id {
		e.answered.Store(true)
	}
	return true
}

// line returns the next line with its end. An update that is too long, such as a tool's huge result, is skipped.
// Any other line of that length is an error, since somebody would wait for it in vain.
func (o *output) line() (line []byte, err error) {
	for skipping := false; ; {
		piece, err := o.reader.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		if !skipping {
			line = append(line, piece...)
		}
		if len(line) > maxLine {
			if !updateHeader.Match(line[:maxHeader]) {
				o.overlong.Store(true)
				return nil, errOverlong
			}
			o.child.skipped(line[:maxHeader])
			line, skipping = nil, true
		}
		if err == nil {
			return line, nil
		}
	}
}
