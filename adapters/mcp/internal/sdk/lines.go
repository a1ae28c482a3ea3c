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

// ConnectLines serves a session of one JSON-RPC message a line. The SDK's own transport ends the
// session at the first bad line, and at EOF drops the answers that are still owed. The session ends
// with ctx, even if in or out blocks. A line may have limit bytes.
func ConnectLines(ctx context.Context, server *mcp.Server, in io.Reader, out io.Writer, limit int64) (*mcp.ServerSession, error) {
	c := &connection{
		in:       in,
		out:      out,
		caller:   ctx,
		incoming: make(chan jsonrpc.Message),
		answered: make(chan struct{}, 1),
		writing:  make(chan struct{}, 1),
		calls:    NewSeats(MaxCalls),
		uploads:  NewSeats(MaxUploads),
		limit:    limit,
		owed:     map[jsonrpc.ID]debt{},
		hearers:  map[string]func(json.RawMessage){},
	}
	c.life, c.end = context.WithCancelCause(ctx)
	c.input, c.endInput = context.WithCancel(c.life)
	return server.Connect(context.WithValue(ctx, outletKey{}, c), c, nil)
}

type connection struct {
	caller   context.Context // EOF alone abandons no response
	life     context.Context
	end      context.CancelCauseFunc
	input    context.Context // ends at EOF
	endInput context.CancelFunc
	in       io.Reader
	incoming chan jsonrpc.Message
	answered chan struct{}
	calls    Seats
	uploads  Seats
	limit    int64

	mu      sync.Mutex
	owed    map[jsonrpc.ID]debt
	hearers map[string]func(json.RawMessage) // by method
	working sync.WaitGroup

	writing chan struct{} // a lock whose waiters can give up
	out     io.Writer
}

// debt is a request that has no answer yet.
type debt struct {
	extra     *mcp.RequestExtra // by which its handler finds its id
	awaited   bool              // by EOF
	abandoned bool
	leave     func() // gives up its seat
}

// Connect implements mcp.Transport.
func (c *connection) Connect(context.Context) (mcp.Connection, error) {
	go func() {
		err := c.readLines(bufio.NewReaderSize(c.in, SmallRequest))
		c.endInput()
		c.awaitAnswers()
		c.end(err)
	}()
	return c, nil
}

func (c *connection) readLines(in *bufio.Reader) error {
	for c.life.Err() == nil {
		line, err := c.readLine(in)
		if line = bytes.TrimSpace(line); len(line) > 0 {
			c.accept(line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readLine rejects a line as soon as it is too long, skips the rest of it, and returns nothing for it.
func (c *connection) readLine(in *bufio.Reader) ([]byte, error) {
	var stretches [][]byte
	for size := 0; ; {
		stretch, err := in.ReadSlice('\n')
		if size += len(bytes.TrimSuffix(stretch, []byte("\n"))); int64(size) > c.limit {
			c.reject(TooLarge(c.limit))
			for errors.Is(err, bufio.ErrBufferFull) && c.life.Err() == nil {
				_, err = in.ReadSlice('\n')
			}
			return nil, err
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.Join(append(stretches, stretch), nil), err
		}
		stretches = append(stretches, bytes.Clone(stretch))
	}
}

func (c *connection) accept(line []byte) {
	if !json.Valid(line) {
		c.reject(NotJSON())
		return
	}
	if Crowded(line) {
		c.reject(TooCrowded())
		return
	}
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil {
		c.reject(notJSONRPC(line))
		return
	}
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && !c.admit(request, len(line)) {
		return
	}
	if request, ok := message.(*jsonrpc.Request); ok && !request.IsCall() && c.heard(request) {
		return
	}
	select {
	case c.incoming <- message:
	case <-c.life.Done():
	}
}

// admit finds a seat for a call, or rejects it. No input is read meanwhile, so a client that does not
// read its answers is slowed down.
func (c *connection) admit(request *jsonrpc.Request, size int) bool {
	leave, seated := c.seat(size)
	switch {
	case !seated, c.debts() >= maxOwed:
		busy := Busy()
		busy.ID, _ = json.Marshal(request.ID.Raw()) // a string or a number
		c.reject(busy)
	case !c.owe(request, leave):
		c.reject(reject(jsonrpc.CodeInvalidRequest, "the request's id belongs to another that is not yet answered"))
	default:
		return true
	}
	if seated {
		leave()
	}
	return false
}

func (c *connection) seat(size int) (leave func(), ok bool) {
	if size > MaxRequest {
		return c.uploads.Take(c.life, 1)
	}
	return c.calls.Take(c.life, 1)
}

func (c *connection) debts() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.owed)
}

// owe notes that a request needs an answer, unless its id is taken: the SDK would drop it in silence.
func (c *connection) owe(request *jsonrpc.Request, leave func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, taken := c.owed[request.ID]; taken {
		return false
	}
	extra := &mcp.RequestExtra{}
	request.Extra = extra
	// A listen lasts as long as its client, so it keeps no seat, and EOF does not wait for it.
	listens := request.Method == "subscriptions/listen"
	if listens {
		leave()
	}
	c.owed[request.ID] = debt{extra: extra, awaited: !listens, leave: leave}
	return true
}

func (c *connection) identify(extra *mcp.RequestExtra) (jsonrpc.ID, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, debt := range c.owed {
		if debt.extra == extra {
			debt.leave() // the call is about to become a stream
			return id, true
		}
	}
	return jsonrpc.ID{}, false
}

func (c *connection) listening() context.Context { return c.input }

func (c *connection) abandon(id jsonrpc.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.owed[id] = debt{abandoned: true, leave: func() {}} // a stream has left its seat
}

// settle removes a debt, and returns it if there was one.
func (c *connection) settle(id jsonrpc.ID) (debt, bool) {
	c.mu.Lock()
	settled, found := c.owed[id]
	delete(c.owed, id)
	c.mu.Unlock()
	select {
	case c.answered <- struct{}{}:
	default:
	}
	return settled, found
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
	for _, debt := range c.owed {
		if debt.awaited {
			return true
		}
	}
	return false
}

func (c *connection) reject(rejection Rejection) {
	line, err := json.Marshal(rejection)
	if err == nil {
		err = c.send(c.caller, line)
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
		settled, found := c.settle(response.ID)
		if found {
			defer settled.leave() // an answer takes memory until it is written
		}
		if settled.abandoned {
			return nil
		}
	}
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	return c.send(c.caller, line)
}

// send stops waiting when ctx ends, but finishes a line that it has begun.
func (c *connection) send(ctx context.Context, line []byte) error {
	select {
	case c.writing <- struct{}{}:
	case <-ctx.Done():
		return io.ErrClosedPipe
	}
	written := make(chan error, 1)
	go func() {
		_, err := c.out.Write(append(line, '\n'))
		<-c.writing
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
		return io.ErrClosedPipe
	}
}

func (c *connection) Close() error {
	c.mu.Lock() // so that Go starts nothing while we wait
	c.end(io.EOF)
	c.mu.Unlock()
	c.working.Wait()
	return nil
}

func (c *connection) SessionID() string { return "" }
