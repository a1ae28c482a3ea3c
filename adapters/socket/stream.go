package socket

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// line is one line of a stream's body: a notice, or the refusal that ends it.
type line struct {
	Notice *protocol.Notice `json:"notice,omitempty"`
	End    *protocol.Error  `json:"end,omitempty"`
}

// handleStream answers with 200 and lines of JSON. It writes straight to the socket, so a slow reader
// holds up its own stream and fills no buffer.
func (worker Worker) handleStream(streamer protocol.Streamer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, ok := read[eventsRequest[protocol.StreamParams]](w, r)
		if !ok {
			return
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		if worker.Stopping != nil {
			defer context.AfterFunc(worker.Stopping, cancel)()
		}
		w.Header().Set("Content-Type", "application/jsonl")
		encoder, controller := json.NewEncoder(w), http.NewResponseController(w)
		_ = controller.SetWriteDeadline(time.Time{}) // a writer without deadlines has none to lift
		request.Caller.Principal = worker.Owner
		watch := &feed.StallWatch{
			Feeds: worker.Feeds, Caller: request.Caller, Position: request.Params.Position,
			Cut: func() { _ = controller.SetWriteDeadline(time.Now()) }, // the only way to end a blocked write
		}
		defer watch.Start(ctx)()
		write := func(next line) error {
			return watch.During(func() error { return errors.Join(encoder.Encode(next), controller.Flush()) })
		}
		var broken error
		err := streamer.Stream(ctx, request.Caller, request.Params, func(notice protocol.Notice) error {
			broken = write(line{Notice: &notice})
			return broken
		})
		if refusal, ok := errors.AsType[*protocol.Error](err); ok {
			_ = write(line{End: refusal}) // it fails only if the caller has left
		} else if ctx.Err() == nil && broken == nil {
			worker.Logger.Error("stream failed", "error", err)
		}
	}
}

// Stream implements [protocol.Streamer]. It ends as Unavailable when the worker stops.
func (c *Client) Stream(ctx context.Context, caller protocol.Caller, params protocol.StreamParams, send func(protocol.Notice) error) error {
	return c.stream(ctx, routeStream, eventsRequest[protocol.StreamParams]{caller, params}, send)
}

// Trusted returns the client with the worker's trusted stream in place of the ordinary one.
func (c *Client) Trusted() protocol.Feeds { return trusted{c} }

type trusted struct{ *Client }

func (t trusted) Stream(ctx context.Context, caller protocol.Caller, params protocol.StreamParams, send func(protocol.Notice) error) error {
	return t.stream(ctx, routeTrusted, eventsRequest[protocol.StreamParams]{caller, params}, send)
}

func (c *Client) stream(ctx context.Context, route string, request eventsRequest[protocol.StreamParams], send func(protocol.Notice) error) error {
	response, err := open(ctx, c, route, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for decoder := json.NewDecoder(response.Body); ; {
		var next line
		switch err := decoder.Decode(&next); {
		case ctx.Err() != nil:
			return ctx.Err()
		case next.End != nil:
			return next.End
		case err != nil || next.Notice == nil:
			return unavailable(err)
		}
		if err := send(*next.Notice); err != nil {
			return err
		}
	}
}
