package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/core/protocol"
)

const (
	defaultHeartbeat = 30 * time.Second
	heartbeatGrace   = 5 * time.Second
)

var errStreamEnded = errors.New("the server has closed the stream")

// stream reads one events/stream request to its end.
func (r *reading) stream() error {
	params, err := protocol.Encode(r.params())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(r.ctx)
	waiting := newBacklog(cancel)
	returned := make(chan struct{})
	go func() {
		defer close(returned)
		cancel(cmp.Or(r.Server.Stream(ctx, r.feed.Name, params, waiting.add), errStreamEnded))
	}()
	defer func() {
		cancel(nil)
		<-returned
	}()

	for patience := answerTimeout; ; {
		// The time that the loop's body takes is no silence of the server's.
		stop := r.Clock.AfterFunc(patience, func() { cancel(ErrSilent) })
		n, ok := waiting.next(ctx)
		stop()
		if !ok {
			return fmt.Errorf("events/stream: %w", context.Cause(ctx))
		}
		if err := r.notice(n, &patience); err != nil {
			return err
		}
	}
}

// notice handles a notification, which may change how long the next is waited for.
func (r *reading) notice(n notification, patience *time.Duration) error {
	if n.method == "notifications/events/event" {
		return r.tell(r.arrival(withoutRouting(n.params)))
	}
	var body members
	_ = json.Unmarshal(n.params, &body) // the transport has found the request's id in it
	switch n.method {
	case "notifications/events/active":
		var heartbeatMs *float64
		if json.Unmarshal(body["heartbeatMs"], &heartbeatMs) != nil {
			heartbeatMs = nil
		}
		*patience = 2*span(heartbeatMs, defaultHeartbeat) + heartbeatGrace
		return r.active(body.text("cursor"), string(body["truncated"]) == "true")
	case "notifications/events/heartbeat":
		return r.advance(body.text("cursor"))
	case "notifications/events/error":
		return r.interrupted(body.causeOrUnknown())
	case "notifications/events/terminated":
		return &TerminatedError{Cause: body.causeOrUnknown()}
	}
	return nil
}

func (m members) causeOrUnknown() *ServerError {
	return cmp.Or(m.cause(), &ServerError{Message: "no reason was given"})
}

// withoutRouting takes out a _meta that holds only the request's id, so that an envelope is the same
// in every mode. The other members keep their order and their spelling.
func withoutRouting(params json.RawMessage) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(params))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return params
	}
	var kept [][]byte
	for decoder.More() {
		start := decoder.InputOffset()
		name, err := decoder.Token()
		var value json.RawMessage
		if err != nil || decoder.Decode(&value) != nil {
			return params
		}
		var meta members
		if name != "_meta" || json.Unmarshal(value, &meta) != nil || len(meta) > 1 {
			kept = append(kept, bytes.TrimLeft(params[start:decoder.InputOffset()], ", \t\r\n"))
		}
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(kept, []byte(",")))
}
