package sdk

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Lines is a transport of one JSON-RPC message a line. The SDK's own ends the session at the first
// bad line, and at EOF drops the answers that are still owed.
type Lines struct {
	In  io.Reader
	Out io.Writer
}

// Connect implements mcp.Transport. The connection ends with ctx, even if In or Out blocks.
func (l Lines) Connect(ctx context.Context) (mcp.Connection, error) {
	c := &connection{
		out:      l.Out,
		stopped:  ctx.Done(),
		incoming: make(chan jsonrpc.Message),
		answered: make(chan struct{}, 1),
		owed:     map[jsonrpc.ID]bool{},
	}
	c.life, c.end = context.WithCancelCause(ctx)
	go func() {
		err := c.readLines(bufio.NewReaderSize(l.In, MaxRequest+len("\n")))
		c.awaitAnswers()
		c.end(err)
	}()
	return c, nil
}

type connection struct {
	stopped  <-chan struct{} // the caller gave up; EOF alone abandons no write
	life     context.Context
	end      context.CancelCauseFunc
	incoming chan jsonrpc.Message
	answered chan struct{}

	mu   sync.Mutex
	owed map[jsonrpc.ID]bool // unanswered requests, and whether EOF waits for each

	writing sync.Mutex
	out     io.Writer
}

func (c *connection) readLines(in *bufio.Reader) error {
	for c.life.Err() == nil {
		line, err := in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			c.reject(TooLarge())
			for errors.Is(err, bufio.ErrBufferFull) && c.life.Err() == nil {
				_, err = in.ReadSlice('\n')
			}
		} else if line = bytes.TrimSpace(line); len(line) > 0 {
			c.accept(bytes.Clone(line))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *connection) accept(line []byte) {
	if !json.Valid(line) {
		c.reject(NotJSON())
		return
	}
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil {
		c.reject(notJSONRPC(line))
		return
	}
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && !c.owe(request) {
		c.reject(reject(jsonrpc.CodeInvalidRequest, "the request's id belongs to another that is not yet answered"))
		return
	}
	select {
	case c.incoming <- message:
	case <-c.life.Done():
	}
}

// owe notes that a request needs an answer, unless its id is taken: the SDK would drop it in silence.
func (c *connection) owe(request *jsonrpc.Request) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, taken := c.owed[request.ID]; taken {
		return false
	}
	// A listen lasts as long as its client, so EOF does not wait for it.
	c.owed[request.ID] = request.Method != "subscriptions/listen"
	return true
}

func (c *connection) settle(id jsonrpc.ID) {
	c.mu.Lock()
	delete(c.owed, id)
	c.mu.Unlock()
	select {
	case c.answered <- struct{}{}:
	default:
	}
}

func (c *connection) awaitAnswers() {
	for c.owesAnswers() {
		select {
		case <-c.answered:
		case <-c.life.Done():
			return
		}
	}
}

func (c *connection) owesAnswers() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, awaited := range c.owed {
		if awaited {
			return true
		}
	}
	return false
}

func (c *connection) reject(rejection Rejection) {
	line, err := json.Marshal(rejection)
	if err == nil {
		err = c.writeLine(line)
	}
	if err != nil {
		c.end(err)
	}
}

func (c *connection) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-c.incoming:
		return message, nil
	case <-c.life.Done():
		return nil, context.Cause(c.life)
	}
}

func (c *connection) Write(_ context.Context, message jsonrpc.Message) error {
	// Settled before it is written, because the client may reuse the id as soon as it reads it. The
	// session still waits for this call to return.
	if response, ok := message.(*jsonrpc.Response); ok {
		c.settle(response.ID)
	}
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	return c.writeLine(line)
}

func (c *connection) writeLine(line []byte) error {
	written := make(chan error, 1)
	go func() {
		c.writing.Lock()
		defer c.writing.Unlock()
		_, err := c.out.Write(append(line, '\n'))
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-c.stopped:
		return io.ErrClosedPipe
	}
}

func (c *connection) Close() error {
	c.end(io.EOF)
	return nil
}

func (c *connection) SessionID() string { return "" }
